from types import SimpleNamespace

import msgspec

from apis.meta import ObjectMeta, parse_time
from apis.releaserule import StoredRule
from controller.releases import collector
from tests.unit.observations import FROZEN, unsigned


def collecting(*rules, leading=True):
    return collector.HoldCollector(
        SimpleNamespace(rules=rules, home_rules=rules, home="ops"), lambda: leading
    )


def scraped(holds, metric):
    """The samples, by their labels' values."""
    [family] = (family for family in holds.collect() if family.name == f"rollkeeper_{metric}")
    return {" ".join(sample.labels.values()): sample.value for sample in family.samples}


def test_a_large_freeze_hides_no_unsigned_image(monkeypatch):
    monkeypatch.setattr(collector, "MAX_NAMED_PER_REASON", 1)
    holds = collecting()
    for name, waiting in {"a": [FROZEN], "b": [FROZEN], "c": [FROZEN], "z": [FROZEN, unsigned()]}.items():
        holds.note("shop", "Deployment", name, waiting)
    holds.note("shop", "Deployment", "a", [])
    assert {k: n for k, n in scraped(holds, "held_releases").items() if n} == {"Frozen": 2, "NotSigned": 1}
    assert scraped(holds, "release_held_until_seconds") == {
        "shop Deployment b Frozen freeze": parse_time(FROZEN.until),
        "shop Deployment z NotSigned signed": 0,
    }


def test_an_invalid_rule_counts_once_and_only_on_the_leader():
    rules = [
        StoredRule(ObjectMeta(name, "ops"), spec=msgspec.Raw(spec))
        for name, spec in (("good", b"{}"), ("typo", b'{"window":[]}'))
    ]
    assert scraped(collecting(*rules), "invalid_release_rules") == {"": 1}
    assert list(collecting(*rules, leading=False).collect()) == []
