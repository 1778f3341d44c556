import json

import pytest

from apis import names
from apis.route import HOST_GENERATED
from rollkeeper.errors import UserError
from rollkeeper.manifests import merge
from rollkeeper.manifests.convert import Options, RouteHandling, convert
from rollkeeper.manifests.sources import InputFile
from tests.e2e.harness import pki
from tests.unit.sample_manifests import changed, route

PAIR = pki.issue("shop.example.com")
HOSTLESS = route(spec={"to": {"name": "web"}})
MARKED = {HOST_GENERATED: "true"}


def kept(*objects):
    return convert([InputFile("in", json.dumps(objects).encode())], Options(routes=RouteHandling.KEPT))


FORMS = {
    "the group-less version": (route(apiVersion="v1"), route(), ""),
    "oc's blanks": (route(spec__host="", spec__to__kind="", spec__to__weight=None), HOSTLESS, ""),
    "a capital": (route(spec__tls__termination="Edge"), route(spec__tls__termination="edge"), ""),
    "a status": (route(status={"ingress": None}), route(), ""),
    "a quoted weight": (route(spec__to__weight="100"), route(spec__to__weight=100), "spec.to.weight"),
    "a quoted port": (route(spec__port__targetPort="80"), route(spec__port__targetPort=80), "targetPort"),
    "a misplaced field": (route(spec__to__tls={}, tls={}), route(), "drops them: tls, spec.to.tls"),
    "a generated host": (
        route(spec__host="web-old.apps.test", metadata__annotations=MARKED),
        HOSTLESS,
        "is dropped",
    ),
    "the same in its namespace": (
        route(spec__host="web-old.apps.test", metadata__namespace="old", metadata__annotations=MARKED),
        changed(HOSTLESS, {"metadata__namespace": "old"}),
        "",
    ),
    "a host that only starts with the name": (
        route(spec__host="web-prod.shop.test", metadata__namespace="old", metadata__annotations=MARKED),
        route(spec__host="web-prod.shop.test", metadata__namespace="old"),
        "so it is kept",
    ),
    "a host edited since": (route(metadata__annotations=MARKED), route(), "so it is kept"),
}


@pytest.mark.parametrize(("written", "today", "warning"), FORMS.values(), ids=FORMS)
def test_a_route_is_kept_in_todays_form(written, today, warning):
    conversion = kept(written)
    assert conversion.objects == [today] == kept(today).objects
    assert [warning in each for each in conversion.warnings] == [True] * bool(warning)


FAULTS = {
    "a weight": (route(spec__to__weight=300), "Route/web: spec.to.weight: is 300"),
    "a key that is a list": (route(spec__tls__key=[PAIR.key]), "spec.tls.key: expected `str`"),
    "another group": (route(apiVersion="apps.openshift.io/v1"), "use route.openshift.io/v1"),
    "an unknown version": (route(apiVersion="route.openshift.io/v2"), "use route.openshift.io/v1"),
}


@pytest.mark.parametrize(("written", "cause"), FAULTS.values(), ids=FAULTS)
def test_a_fault_counts_only_in_a_route_that_is_kept(written, cause):
    with pytest.raises(UserError, match=cause) as error:
        kept(written)
    assert "PRIVATE" not in str(error.value)
    [warning] = convert([InputFile("in", json.dumps(written).encode())], Options()).warnings
    assert "Route/web: left out; pass --routes" in warning


def test_a_route_that_lost_its_host_is_left_out():
    lost = {"type": "Admitted", "status": "False", "reason": "HostAlreadyClaimed"}
    conversion = kept(route("squatter", status={"ingress": [{"conditions": [lost]}]}), route())
    assert conversion.objects == [route()] and "another Route held its host" in conversion.warnings[0]


def test_what_the_controller_made_is_left_out():
    metadata = {"uid": "u", "labels": {names.MADE_FROM_ROUTE: "x"}, "ownerReferences": [{"kind": "Route"}]}
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "web-route-tls", **metadata}}
    assert kept(route(), secret).objects == [route()]


def applied(manifest, earlier):
    live = changed(merge.to_send(earlier), {f"metadata__annotations__{HOST_GENERATED}": "true"})
    return merge.merged(merge.to_send(manifest), live)


def test_an_earlier_manifests_host_stays_until_another_is_stated():
    same, moved = (applied(manifest, route()) for manifest in (HOSTLESS, route(spec__host="b.test")))
    assert (same["spec"]["host"], HOST_GENERATED in same["metadata"]["annotations"]) == (
        "shop.example.com",
        True,
    )
    assert (moved["spec"]["host"], HOST_GENERATED in moved["metadata"]["annotations"]) == ("b.test", False)


def test_a_key_is_not_recorded_and_goes_only_with_its_certificate():
    tls = {"termination": "edge", "certificate": PAIR.certificate, "key": PAIR.key}
    keyed = route(spec__tls=tls)
    assert "PRIVATE" not in json.dumps(merge.to_send(keyed)["metadata"])
    keyless = route(spec__tls={"termination": "edge", "certificate": PAIR.certificate})
    assert applied(keyless, keyed)["spec"]["tls"] == tls
    assert applied(route(spec__tls__termination="edge"), keyed)["spec"]["tls"] == {"termination": "edge"}
