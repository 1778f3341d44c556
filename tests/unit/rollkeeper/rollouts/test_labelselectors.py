import pytest

from apis import selectors
from rollkeeper.errors import EXIT_USAGE, UserError
from rollkeeper.rollouts.labelselectors import parse

LABELS = {
    "prod": {"tier": "prod"},
    "edge": {"tier": "edge", "a.io/team": "x"},
    "blank": {"tier": ""},
    "bare": {},
}
SELECTED = {
    "tier=prod": "prod",
    " tier == prod ": "prod",
    "tier=": "blank",
    "tier!=prod": "edge blank bare",
    "tier in (prod, edge)": "prod edge",
    "tier in(prod,)": "prod blank",
    "tier notin (prod,edge)": "blank bare",
    "tier": "prod edge blank",
    "!tier": "bare",
    "tier in (prod,edge),!a.io/team,tier notin (x,y)": "prod",
    "tier=prod,tier=edge": "",
}


@pytest.mark.parametrize(("text", "selected"), SELECTED.items(), ids=SELECTED)
def test_a_selector_selects_what_it_does_in_kubectl(text, selected):
    assert [
        name for name, labels in LABELS.items() if selectors.selects(parse(text), labels)
    ] == selected.split()


def test_order_and_spelling_make_no_difference():
    assert parse("b in (2,1), a==x") == parse("a in (x),b in (1,2)")


BAD = {
    "": "is empty",
    "a=b,": "is empty",
    "a=b c": "not a requirement",
    "a in (b": "not a requirement",
    "a in b": "not a requirement",
    "!a=b": "not a requirement",
    "a>1": "cannot compare numbers",
    "a=*": "not a label value",
    "a/b/c": "not a key",
}


@pytest.mark.parametrize(("text", "why"), BAD.items(), ids=BAD)
def test_a_bad_selector_is_wrong_usage(text, why):
    with pytest.raises(UserError, match=why) as raised:
        parse(text)
    assert raised.value.exit_code == EXIT_USAGE
