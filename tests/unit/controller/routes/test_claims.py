import pytest

from tests.unit.routes import GATEWAY, HOST, outcomes, reasons, route

CLAIMED = "HostAlreadyClaimed"
THROUGH = {"termination": "passthrough"}
LIST = {"ip_allowlist": "192.0.2.1"}


def said(reason="", host=HOST, *more):
    conditions = [{"type": "Admitted", "reason": reason}, *({"type": name} for name in more)]
    return {"ingress": [{"host": host, "routerName": "rollkeeper", "conditions": conditions}]}


CASES = {
    "another namespace gets no path": ([{}, {"namespace": "blog", "path": "/x"}], [None, CLAIMED]),
    "in one second, the earlier write wins": (
        [{"name": "z", "second": 1}, {"namespace": "blog", "second": 1}],
        [None, CLAIMED],
    ),
    "and the same for a path, whatever the names": (
        [
            {"name": "z", "second": 1, "status": said()},
            {"second": 1, "status": said(CLAIMED, HOST, "HoldsHost")},
        ],
        [None, CLAIMED],
    ),
    "a losing copy's allow-list closes nothing": (
        [{}, {"path": "/a"}, {"path": "/a", "annotations": LIST}],
        [None, None, CLAIMED],
    ),
    "a holder keeps it from an older Route": ([{"namespace": "blog"}, {"status": said()}], [CLAIMED, None]),
    "holding another host does not count": (
        [{"namespace": "blog"}, {"status": said("", "a")}],
        [None, CLAIMED],
    ),
    "nor does having waited": ([{"namespace": "blog"}, {"status": said(CLAIMED)}], [None, CLAIMED]),
    "nor having been a wildcard": (
        [{"namespace": "blog", "status": said("RouteNotAdmitted")}, {"status": said()}],
        [CLAIMED, None],
    ),
    "a replacement in the holder's namespace keeps it": (
        [{"namespace": "blog"}, {"status": said(CLAIMED, HOST, "HoldsHost")}],
        [CLAIMED, None],
    ),
    "of two holders, the older": (
        [{"status": said()}, {"namespace": "blog", "status": said()}],
        [None, CLAIMED],
    ),
    "a Route that cannot be served holds it": (
        [{"annotations": LIST}, {"namespace": "blog"}],
        ["AllowListUnsupported", CLAIMED],
    ),
    "a wildcard holds nothing": (
        [{"wildcardPolicy": "Subdomain"}, {"namespace": "blog"}],
        ["RouteNotAdmitted", None],
    ),
    "paths share a host": ([{}, {"path": "/a"}, {"path": "/a/b"}], [None, None, None]),
    "a final slash is no other path": (
        [{}, {"path": "/"}, {"path": "/a/"}, {"path": "/a"}],
        [None, CLAIMED] * 2,
    ),
    "passthrough first": (
        [{"tls": THROUGH}, {"path": "/a", "tls": {}}, {"path": "/b"}],
        [None, CLAIMED, None],
    ),
    "passthrough second": ([{"path": "/a", "tls": {}}, {"tls": THROUGH}], [None, CLAIMED]),
    "whatever would serve a guarded path is closed": (
        [{}, {"path": "/a"}, {"path": "/a/b", "annotations": LIST}, {"path": "/a/bc"}, {"path": "/a/b/c"}],
        ["BypassesAllowList", "BypassesAllowList", "AllowListUnsupported", None, None],
    ),
    "an outsider's allow-list closes nothing": (
        [{}, {"namespace": "blog", "path": "/a", "annotations": LIST}],
        [None, CLAIMED],
    ),
    "an allow-list is not lost to a Route with the same path": (
        [{"path": "/a/"}, {"path": "/a", "annotations": LIST}],
        ["BypassesAllowList", CLAIMED],
    ),
}


@pytest.mark.parametrize(("claims", "expected"), CASES.values(), ids=CASES)
def test_who_gets_the_host(claims, expected):
    routes = [route(**{"name": f"r{index}"} | options) for index, options in enumerate(claims)]
    assert reasons(outcomes(GATEWAY, *routes)) == expected
    assert reasons(outcomes(GATEWAY, *routes[::-1])) == expected[::-1]
