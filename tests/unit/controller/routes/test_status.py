import msgspec
import pytest

from apis.route import RouteStatus
from controller.routes import status
from controller.routes.made import Made
from tests.unit.routes import GATEWAY, one


def answered(**by_listener):
    parents = [
        {
            "parentRef": {"name": "public", "sectionName": name},
            "conditions": [
                {"type": "ResolvedRefs", "status": "False"},
                {"type": "Accepted", "status": answer},
            ],
        }
        for name, answer in by_listener.items()
    ]
    wanted = [{"name": "public", "namespace": "edge", "sectionName": name} for name in ("http", "https")]
    return Made(spec={"parentRefs": wanted}, status={"parents": parents})


@pytest.mark.parametrize(
    ("answers", "expected"),
    [
        ({"http": "True", "https": "True"}, ("True", "")),
        ({"http": "True", "former": "True"}, ("Unknown", "Pending")),
        ({"http": "True", "https": "True", "former": "False"}, ("True", "")),
        ({"https": "False"}, ("False", "NotAccepted")),
    ],
)
def test_it_is_admitted_once_every_listener_accepts_it(answers, expected):
    condition = status.entry(one(GATEWAY), {"HTTPRoute": [answered(**answers)]}, 0).admitted
    assert (condition.status, condition.reason) == expected


def test_a_listener_that_the_gateways_controller_has_not_seen_is_no_refusal():
    attached = answered(http="True", https="False")
    attached.status["parents"][1]["conditions"][1]["reason"] = "NoMatchingParent"
    fault = {"type": "ResolvedRefs", "status": "False", "reason": "InvalidCertificateRef"}
    listener = {"conditions": [{"type": "Conflicted", "status": "False", "reason": "NoConflicts"}, fault]}
    condition = status.entry(one(GATEWAY), {"HTTPRoute": [attached]}, 0, listener).admitted
    assert condition.reason == "Pending" and "(InvalidCertificateRef)" in condition.message


def test_a_policy_that_loses_to_another_is_a_warning():
    lost = {"ancestors": [{"conditions": [{"type": "Accepted", "status": "False", "reason": "Conflicted"}]}]}
    policy = Made(spec={"targetRefs": [{"name": "web"}]}, status=lost)
    assert "same CA" in status.entry(one(GATEWAY), {"BackendTLSPolicy": [policy]}, 0).admitted.message


def test_the_time_moves_only_with_the_status():
    outcome = one(GATEWAY)
    first = status.entry(outcome, {}, 0)
    outcome.route = msgspec.structs.replace(outcome.route, status=RouteStatus((first,)))
    assert status.entry(outcome, {}, 60) == first
    assert (
        status.entry(outcome, {"HTTPRoute": [answered()]}, 60).admitted.last_transition_time
        == "1970-01-01T00:01:00Z"
    )
