"""The chart and the plain manifest against a real API server. tests/e2e/realnode runs their pods."""

import json
import re
import shutil

import pytest

from apis import names
from hack.generate_manifest import CHART, DEPLOY, MANIFEST
from tests.e2e.harness import dc, eventually, image_of, image_trigger, stream
from tests.e2e.harness.builders import notifier, secret
from tests.e2e.harness.receivers import Receiver

CRD = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/imagestreams.image.openshift.io"
POLICY = ("rollkeeper.io/v1", "RolloutPolicy")
READS = [
    "list deploymentconfigs.apps.openshift.io",
    "get deploymentconfigs.apps.openshift.io/log",
    "watch imagestreams.image.openshift.io",
    "get imagestreamtags.image.openshift.io",
    "list rolloutpolicies.rollkeeper.io",
    "list notifiers.rollkeeper.io",
]
WRITES = [
    "patch deploymentconfigs.apps.openshift.io",
    "update deploymentconfigs.apps.openshift.io/scale",
    "create deploymentconfigs.apps.openshift.io/instantiate",
    "create deploymentconfigs.apps.openshift.io/rollback",
    "delete imagestreams.image.openshift.io",
    "update imagestreamtags.image.openshift.io",
    "create imagestreamimports.image.openshift.io",
    "create rolloutpolicies.rollkeeper.io",
    "patch notifiers.rollkeeper.io",
]
STATUS_WRITES = [
    f"{verb} {resource}/status"
    for verb in ("update", "patch")
    for resource in (
        "deploymentconfigs.apps.openshift.io",
        "imagestreams.image.openshift.io",
        "rolloutpolicies.rollkeeper.io",
        "notifiers.rollkeeper.io",
    )
]


def allowed(user, action):
    verb, resource, group, subresource = re.fullmatch(r"(\w+) (\w+)\.([\w.]+)/?(\w*)", action).groups()
    attributes = {"verb": verb, "resource": resource, "group": group, "subresource": subresource}
    review = {"spec": {"resourceAttributes": attributes | {"namespace": user.name}}}
    path = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"
    return user.client.request("POST", path, review)["status"]["allowed"]


@pytest.mark.parametrize(
    ("role", "granted"), [("view", READS), ("edit", READS + WRITES), ("admin", READS + WRITES)]
)
def test_the_standard_roles_cover_our_kinds_but_no_status(bare_ns, role, granted):
    eventually(
        lambda: bare_ns.client.request("GET", f"/apis/rbac.authorization.k8s.io/v1/clusterroles/{role}")[
            "rules"
        ]
    )
    user = bare_ns.as_account("person", cluster_role=role)
    actions = READS + WRITES + STATUS_WRITES
    eventually(lambda: [action for action in actions if allowed(user, action)], equals=granted)


def test_a_release_for_some_namespaces_works_upgrades_its_crds_and_leaves_them(private_cluster, tmp_path):
    cluster = private_cluster
    home, shop, builds, closed = (cluster.namespace() for _ in range(4))
    chart = shutil.copytree(CHART, tmp_path / "chart")
    values = {"namespaces": [shop.name], "imageNamespaces": [builds.name]}

    def helm(*args):
        return home.helm(*args, input=json.dumps(values))

    # The sandbox has applied the CRDs and roles itself, and bound an account of another namespace.
    helm("install", "rollkeeper", chart, "--values=-", "--take-ownership", "--force-conflicts")
    token = home.get("secret", "rollkeeper-webhook")["data"]["token"]
    account = home.client.request("POST", home.path("sa", "rollkeeper-controller", "token"), {"spec": {}})
    kubeconfig = cluster.kubeconfig(account["status"]["token"])
    as_installed = {"ROLLKEEPER_KUBECONFIG": str(kubeconfig), "ROLLKEEPER_LEASE_NAMESPACE": home.name}
    controller = shop.start_controller(env=as_installed | {"ROLLKEEPER_TRACK_CONFIG": "false"})
    builds.start_controller("--lease-name=builds")

    with Receiver() as receiver:
        home.create(secret("team", url=receiver.url))
        home.create(notifier(namespaceSelector={}))
        home.rollkeeper("notify", "test", "team")
        home.delete("notifier", "team")

    image = builds.push("base:latest")
    builds.create(
        stream("base", tags=[{"name": "v1", "from": {"kind": "DockerImage", "name": image.tagged}}])
    )
    for name, source in (("web", builds), ("refused", closed)):
        source.grant("default", cluster_role="system:image-puller", account_namespace=shop.name)
        shop.create(dc(name, image=" ", triggers=[image_trigger("base:v1", namespace=source.name)]))
    assert image_of(shop.wait_complete("web", 1)) == image.reference
    eventually(lambda: "may not read it" in json.dumps(shop.get("dc", "refused")["status"]), "the refusal")

    source = chart / "files" / "crds" / "imagestreams.yaml"
    source.write_text(source.read_text().replace("shortNames: [is]", "shortNames: [is, newer]"))
    helm("upgrade", "rollkeeper", chart, "--values=-", "--force-conflicts", "--set=trackConfig.enabled=true")
    assert home.client.request("GET", CRD)["spec"]["names"]["shortNames"] == ["is", "newer"]
    assert home.get("secret", "rollkeeper-webhook")["data"]["token"] == token
    controller.stop()
    # It is ready only once it watches ConfigMaps and Secrets.
    shop.start_controller(env=as_installed | {"ROLLKEEPER_TRACK_CONFIG": "true"})

    helm("uninstall", "rollkeeper")
    assert "deletionTimestamp" not in home.client.request("GET", CRD)["metadata"]
    assert shop.get("dc", "web")["status"]["availableReplicas"] == 1

    helm("install", "again", chart, "--values=-", f"--namespace={closed.name}", "--take-ownership")
    assert home.client.request("GET", CRD)["metadata"]["annotations"]["meta.helm.sh/release-name"] == "again"


def test_the_plain_manifest_applies_and_its_documented_removal_keeps_dcs(private_ns):
    ns = private_ns
    applied = ns.kubectl("apply", "--server-side", "--force-conflicts", "-f", MANIFEST)
    assert "Warning" not in applied.stderr  # Pod Security, or an unknown field.
    ns.kubectl(
        "wait", "-n", "rollkeeper-system", "--for=condition=Available", "deployment", "--all", "--timeout=90s"
    )
    ns.create(dc("web"))

    page = (DEPLOY.parent / "docs" / "operating.md").read_text()
    ns.run("sh", "-ec", re.search(r"```sh\n(kubectl delete clusterrole.*?)```", page, re.DOTALL)[1])
    assert "rollkeeper" not in ns.kubectl("get", "clusterroles,rolebindings", "-A", "-o", "name").stdout
    assert ns.find("dc", "web")

    metadata = {"name": "web", "finalizers": [names.UNPIN_FINALIZER]}
    ns.create({"apiVersion": POLICY[0], "kind": POLICY[1], "metadata": metadata, "spec": {}})
    ns.run("sh", "-ec", re.search(r"```sh\n(kubectl get rolloutpolicies.*?)```", page, re.DOTALL)[1])
    assert "finalizers" not in ns.get(POLICY, "web")["metadata"]
