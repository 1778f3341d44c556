"""The judgements of `rollkeeper doctor` that an e2e test cannot stage quickly."""

import base64

import pytest

from controller.gateway import authorities
from controller.kube.leader import Scope
from rollkeeper.doctor import installation
from rollkeeper.doctor.installation import Controller

NOW, DAY = 2e9, 86400


def api_service(days_left=100, available=True, **spec):
    bundle = authorities.bundle(authorities.renewed([], NOW - 400 * DAY, (400 + days_left) * DAY))
    condition = {"type": "Available", "status": str(available), "reason": "Passed", "message": "no endpoints"}
    return {
        "metadata": {"name": "v1.apps.openshift.io", "ownerReferences": [{"kind": "ClusterRole"}]},
        "spec": {"service": {"namespace": "ops"}, "caBundle": base64.b64encode(bundle).decode(), **spec},
        "status": {"conditions": [condition]},
    }


GATEWAYS = {
    "sound": (api_service(), "ok", "reaches the gateway"),
    "off": (api_service(service=None), "warning", "does not serve"),
    "down": (api_service(available=False), "error", "no endpoints"),
    "expiring": (api_service(3), "warning", "expires at"),
    "expired, and so down": (api_service(-1, available=False), "error", "expired at"),
    "damaged bundle": (api_service(caBundle="AAAA"), "error", "no readable caBundle"),
}


@pytest.mark.parametrize(("found", "level", "text"), GATEWAYS.values(), ids=GATEWAYS)
def test_the_gateway(found, level, text):
    finding = installation.gateway("v1.apps.openshift.io", found, NOW)
    assert finding.level == level and text in finding.message


def controller(name, served=None, leader="pod", **scope):
    return Controller("ops", name, Scope(**scope), leader, served)


SHARDS = {
    "one for all": ([controller("all")], []),
    "two shards": ([controller("a", {"shop"}), controller("b", {"blog"})], []),
    "a retired shard": ([controller("all"), controller("old", {"shop"}, "")], []),
    "a dead shard": (
        [controller("a", {"shop"}), controller("b", {"blog"}, "")],
        ["no controller serves the DeploymentConfigs in blog"],
    ),
    "overlap": (
        [controller("all"), controller("a", {"shop"})],
        ["several controllers serve shop (ops/all and ops/a)"],
    ),
}


@pytest.mark.parametrize(("controllers", "errors"), SHARDS.values(), ids=SHARDS)
def test_each_namespace_needs_exactly_one_leader(controllers, errors):
    findings = installation.leadership(controllers, ["shop", "blog"])
    assert [finding.message for finding in findings if finding.level == "error"] == errors
