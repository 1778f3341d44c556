"""The gateway coming and going, and its certificates."""

import base64
import socket
import ssl

import pytest

from apis import names
from controller.kube.resources import PROJECTS, TEMPLATES
from rollkeeper.sandbox import bootstrap, components
from rollkeeper.sandbox.ports import free_port
from rollkeeper.sandbox.processes import Command
from rollkeeper.sandbox.state import SYSTEM_NAMESPACE
from tests.e2e.harness import ApiError, dc, eventually, image_of, stream
from tests.e2e.harness.oc import Shell, rolled

API_SERVICES = "/apis/apiregistration.k8s.io/v1/apiservices"
APPS, IMAGES = (f"{API_SERVICES}/v1.{group}" for group in (names.APPS_GROUP, names.IMAGE_GROUP))
MERGE = {"content_type": "application/merge-patch+json"}
SECRET = f"/api/v1/namespaces/{SYSTEM_NAMESPACE}/secrets/rollkeeper-gateway-ca"


def start_gateway(sandbox, *flags, name="gateway"):
    command = components.gateway(sandbox, "--refresh-seconds=0.2", *flags)
    if name != "gateway":
        address = f"127.0.0.1:{free_port()}"
        command = Command(
            [*command.argv, f"--metrics-address={address}"], command.env, f"http://{address}/readyz"
        )
    return sandbox.process(name).define(command).start(wait=False)


def service_of(ns, path):
    return ns.client.request("GET", path)["spec"].get("service")


def status_of(call, *args):
    try:
        call(*args)
    except ApiError as error:
        return error.status
    return 200


def someone_elses_crd(group):
    version = {
        "name": "v1",
        "served": True,
        "storage": True,
        "schema": {"openAPIV3Schema": {"type": "object"}},
    }
    spec = {"group": group, "scope": "Cluster", "names": {"kind": "Widget", "plural": "widgets"}}
    return {"metadata": {"name": f"widgets.{group}"}, "spec": spec | {"versions": [version]}}


def test_rollouts_and_data_outlive_the_gateway(private_ns):
    ns, sandbox = private_ns, private_ns.sandbox
    gateway = start_gateway(sandbox)
    controller = ns.start_controller()
    bootstrap.wait_for_gateway(ns.client)
    ns.v1.create(stream())
    ns.v1.create(dc(tag="web:latest"))
    ns.push()
    rolled(ns, 1)

    # A request outlives a client that does not know of it, and a controller that is away.
    controller.stop()
    oc = Shell(ns)
    oc("rollout latest dc/web")
    echoed = oc.json("get dc/web")
    del echoed["spec"]["rolloutRequest"]
    oc("replace -f -", input=echoed)

    gateway.kill()
    assert status_of(ns.v1.get, "dc", "web") == 503
    controller.start()
    rolled(ns, 2)
    image = ns.push()
    assert image_of(rolled(ns, 3)) == image.reference
    # The collector has worked since: it takes what has no owner, and leaves the RCs.
    gone = {"apiVersion": "v1", "kind": "ReplicationController", "name": "gone", "uid": "0"}
    ns.create(
        {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "litter", "ownerReferences": [gone]}}
    )
    eventually(lambda: ns.find(("v1", "ConfigMap"), "litter") is None)
    revisions = {rc["metadata"]["name"]: rc["metadata"]["uid"] for rc in ns.revisions()}
    assert list(revisions) == ["web-1", "web-2", "web-3"]

    def published():
        found = ns.kubectl("get", "apiservices,crds", "-o", "name").stdout
        return [
            name in found for name in ("/v1.api.rollkeeper.io", "/imagestreamtags.", "/imagestreamimports.")
        ]

    assert all(published())
    for feature in ("templates", "projects"):
        ns.kubectl("delete", "clusterrole", f"rollkeeper-gateway-{feature}")
    eventually(lambda: status_of(ns.client.request, "GET", PROJECTS.path()), equals=404)
    eventually(lambda: status_of(ns.client.request, "GET", TEMPLATES.public.path()), equals=200)
    ns.client.request("DELETE", "/apis/rbac.authorization.k8s.io/v1/clusterroles/rollkeeper-gateway")
    eventually(lambda: not any(published()), "the gateway's OpenAPI objects to go")
    for kind in ("dc", "is"):
        eventually(lambda kind=kind: status_of(ns.v1.get, kind, "web"), equals=200)
    assert service_of(ns, APPS) is None and service_of(ns, IMAGES) is None
    assert ns.v1.get("dc", "web")["spec"] == ns.get("dc", "web")["spec"]
    assert ns.v1.get("is", "web")["status"]["tags"][0]["items"][0]["image"] == image.digest
    ns.v1.set_env(A="1")
    rolled(ns, 4)
    assert (
        revisions.items() < {rc["metadata"]["name"]: rc["metadata"]["uid"] for rc in ns.revisions()}.items()
    )
    assert not [change for change in ns.recorder.history().changes if change.kind == "rc" and change.deleted]


def test_takeover_is_careful_and_two_replicas_rotate_one_authority(private_ns):
    ns, sandbox = private_ns, private_ns.sandbox
    foreign = {"name": "api", "namespace": "openshift-apiserver", "port": 443}
    unmanaged = {"labels": {"kube-aggregator.kubernetes.io/automanaged": "false"}}
    ns.client.request("PATCH", IMAGES, {"metadata": unmanaged, "spec": {"service": foreign}}, **MERGE)
    before = ns.client.request("GET", APPS)["metadata"]["uid"]
    definitions = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
    for group in (TEMPLATES.group, PROJECTS.group):
        ns.client.request("POST", definitions, someone_elses_crd(group))
        eventually(
            lambda group=group: status_of(ns.client.request, "GET", f"/apis/{group}/v1/widgets") == 200
        )
    lost = start_gateway(sandbox, "--service-name=missing", "--give-back-seconds=1")
    eventually(
        lambda: ns.client.request("GET", APPS)["metadata"]["uid"] != before, "the APIService to be given back"
    )
    lost.stop()
    assert service_of(ns, IMAGES) == foreign
    for group in (TEMPLATES.group, PROJECTS.group):
        assert service_of(ns, f"{API_SERVICES}/v1.{group}") is None
        assert ns.client.request("GET", f"/apis/{group}/v1/widgets")["items"] == []
        ns.client.request("DELETE", f"{definitions}/widgets.{group}")
    eventually(lambda: status_of(ns.v1.list, "dc"), equals=200)

    ns.client.request("DELETE", IMAGES)
    ns.client.request("DELETE", SECRET)
    ports = [sandbox.ports["gateway"], free_port()]
    replicas = [
        start_gateway(sandbox, "--ca-lifetime-seconds=12", f"--listen-address=127.0.0.1:{port}", name=name)
        for port, name in zip(ports, ("gateway", "second-gateway"), strict=True)
    ]
    for replica in replicas:
        replica.wait_ready()
    bootstrap.wait_for_gateway(ns.client)

    def issuers():
        bundle = base64.b64decode(ns.client.request("GET", APPS)["spec"]["caBundle"]).decode()
        tls, found = ssl.create_default_context(cadata=bundle), set()
        for port in ports:
            with socket.create_connection(("127.0.0.1", port), 60) as plain:
                try:
                    with tls.wrap_socket(
                        plain, server_hostname=f"rollkeeper-gateway.{SYSTEM_NAMESPACE}.svc"
                    ) as secure:
                        found.add(secure.getpeercert()["issuer"])
                except ssl.SSLCertVerificationError as error:
                    raise AssertionError(f"the bundle does not cover the replica: {error}") from None
        return found

    first = eventually(issuers)
    eventually(
        lambda: len(now := issuers()) == 1 and not now & first, "both replicas to use the next authority"
    )
    eventually(lambda: status_of(ns.v1.list, ("image.openshift.io/v1", "ImageStreamTag")), equals=200)

    definition = (
        f"/apis/apiextensions.k8s.io/v1/customresourcedefinitions/deploymentconfigs.{names.APPS_GROUP}"
    )
    unserve = [{"op": "replace", "path": "/spec/versions/1/served", "value": False}]
    ns.create(dc())
    ns.client.request("PATCH", definition, unserve, content_type="application/json-patch+json")
    eventually(lambda: status_of(ns.get, "dc", "web"), equals=404)
    with pytest.raises(ApiError) as failure:
        ns.v1.get("dc", "web")
    assert failure.value.status == 503
    ns.client.request(
        "PATCH", definition, [unserve[0] | {"value": True}], content_type="application/json-patch+json"
    )
    eventually(lambda: status_of(ns.v1.get, "dc", "web"), equals=200)
