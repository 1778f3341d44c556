import json

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from apis import kubeyaml
from rollkeeper import escaping
from rollkeeper.commands import manifestio
from rollkeeper.commands.arguments import Format
from rollkeeper.rollouts import display

UNSAFE = "\x1b\x7f\x85\x9b\xad\u061c\u200b\u200f\u2028\u202e\u2066\ufeff\U000e0041"
TEXT = st.text(st.sampled_from([*UNSAFE, *"\n \\x01\"'#:é😀"]) | st.characters(codec="utf-8"), max_size=12)


def is_safe(output):
    return output.replace("\n", "").isprintable()


@given(st.dictionaries(TEXT, TEXT | st.lists(TEXT, max_size=2), max_size=3))
def test_the_output_is_printable_and_parses_to_the_same_value(value):
    as_json, as_yaml = escaping.json_text(json.dumps(value, ensure_ascii=False)), escaping.yaml_text([value])
    assert is_safe(as_json) and is_safe(as_yaml)
    assert json.loads(as_json) == yaml.safe_load(as_yaml) == kubeyaml.load_all(as_yaml)[0] == value


def test_ordinary_text_is_left_as_it_is():
    documents = [{"a": "é 日本", "b": "one\ntwo\n", "c": "\\u202E"}]
    assert escaping.yaml_text(documents) == kubeyaml.dump_all(documents)


@pytest.mark.parametrize("form", list(Format))
def test_both_ways_of_printing_data_escape(form, capsys):
    value = {"message": f"one\n{UNSAFE}"}
    display.show_data(value, form)
    shown = capsys.readouterr().out
    manifestio.print_objects([value], form)
    printed = capsys.readouterr().out
    assert is_safe(shown + printed)
    load = json.loads if form is Format.json else yaml.safe_load
    assert load(shown) == load(printed).get("items", [load(printed)])[0] == value
