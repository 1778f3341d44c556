import pytest

from controller.gateway.route.columns import LAYOUT


def cells(verdicts=(), **spec):
    ingress = [
        {"host": "a.test", "conditions": [{"type": "Admitted", "status": each, "reason": "Why"}]}
        for each in verdicts
    ]
    return LAYOUT.cells(
        {"spec": {"host": "asked.test", "to": {"name": "a"}, **spec}, "status": {"ingress": ingress}}, 0
    )


@pytest.mark.parametrize(
    ("verdicts", "host"),
    [
        ((), "asked.test"),
        (("Unknown",), "Pending"),
        (("False",), "Why"),
        (("True", "False"), "a.test ... 1 rejected"),
        (("True", "True"), "a.test ... 1 more"),
    ],
)
def test_host(verdicts, host):
    assert cells(verdicts)[0] == host


def test_shares_are_rounded_down_and_may_all_be_0():
    assert cells(alternateBackends=[{"name": "b", "weight": 50}])[2:4] == ["a(66%),b(33%)", "<all>"]
    assert cells(to={"name": "a", "weight": 0})[2] == "a(0%)"
