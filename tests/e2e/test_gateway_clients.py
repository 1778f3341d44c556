"""What other clients need of the gateway: server-side apply, OpenAPI, Ansible's scale, large identities."""

import json

import pytest

from tests.e2e.harness import ApiError, container, dc, eventually, image_of, image_trigger, stream
from tests.e2e.harness.oc import Shell, rolled

DIGEST = "registry.invalid/app@sha256:" + "1" * 64
KINDS = {
    *("DeploymentConfig", "DeploymentRequest", "DeploymentConfigRollback", "DeploymentLog"),
    *("ImageStream", "ImageStreamTag", "ImageStreamImage", "ImageStreamImport"),
}


def apply(ns, manifest, manager="helm"):
    return ns.v1.apply(manifest, manager=manager, force=False)


def without_status(obj):
    metadata = {**obj["metadata"], "resourceVersion": ""}
    metadata["managedFields"] = [entry for entry in metadata["managedFields"] if not entry.get("subresource")]
    return metadata, obj["spec"]


@pytest.fixture
def definitions(ns):
    """Ours in the cluster's OpenAPI v2, which the API server fetches a second after the gateway's start."""

    def published():
        found = ns.client.request("GET", "/openapi/v2")["definitions"]
        return {
            n.rpartition(".")[2]: found[n]
            for n in found
            if n.startswith(("io.rollkeeper.apps", "io.rollkeeper.image"))
        }

    return eventually(published)


@pytest.mark.parametrize(
    ("placeholder", "automatic"),
    [(" ", True), ("", True), ("web:latest", True), (DIGEST, True), (" ", False), ("web", False)],
)
def test_applying_a_placeholder_again_changes_nothing_and_needs_no_force(ns, placeholder, automatic):
    manifest = dc(image=placeholder, triggers=[image_trigger("web:latest", automatic=automatic)])
    ns.create(stream())
    apply(ns, manifest)
    for version in (1, 2):
        ns.wait_tag("web:latest", image := ns.push())
        if not automatic:
            Shell(ns)("rollout latest web")
        ns.wait_complete("web", version)
        before = ns.v1.get("dc", "web")
        assert without_status(apply(ns, manifest)) == without_status(before)
        assert image_of(before) == image.reference
    diff = ns.kubectl("diff", "--server-side", "--field-manager=helm", "-f", "-", input=manifest)
    assert diff.stdout == ""
    rolled(ns, 2)


def test_an_image_that_is_no_placeholder_is_taken_from_the_controller_but_not_from_a_person(ns):
    ns.create(stream())
    ns.push()
    apply(ns, dc(tag="web:latest"))
    ns.wait_complete("web", 1)
    untriggered = dc(image=DIGEST)
    del untriggered["spec"]["triggers"]
    assert image_of(apply(ns, untriggered)) == DIGEST
    assert image_of(rolled(ns, 2)) == DIGEST

    Shell(ns)("set image dc/web app=registry.invalid/app:hotfix")
    with pytest.raises(ApiError, match="conflict"):
        apply(ns, dc(image=DIGEST))
    assert image_of(ns.get("dc", "web")) == "registry.invalid/app:hotfix"


@pytest.mark.parametrize("how", [["apply"], ["apply", "--server-side"]], ids=" ".join)
def test_an_exported_digest_stays_a_placeholder_after_a_rollback(ns, how):
    manifest = dc(tag="web:latest", image=DIGEST)
    ns.create(stream())
    ns.kubectl(*how, "-f", "-", input=manifest)
    for version in (1, 2):
        ns.push()
        ns.wait_complete("web", version)
    ns.rollkeeper("rollback", "web")
    ns.wait_complete("web", 3)
    ns.kubectl(*how, "-f", "-", input=manifest)
    assert image_of(rolled(ns, 3)) == image_of(ns.get("rc", "web-1"))
    Shell(ns)("set image dc/web", f"app={DIGEST.replace('1', '2')}")
    assert image_of(rolled(ns, 4)) == DIGEST.replace("1", "2")


def test_a_name_that_is_taken_for_a_placeholder_under_a_manual_trigger_is_a_warning(ns):
    ns.create(stream())
    ns.wait_tag("web:latest", ns.push())
    ns.create(dc(image=" ", triggers=[image_trigger("web:latest", automatic=False)]))
    Shell(ns)("rollout latest web")
    ns.wait_complete("web", 1)
    assert "give its digest" in ns.oc("set", "image", "dc/web", "app=registry.invalid/app:hotfix").stderr
    assert ns.oc("set", "image", "dc/web", f"app={DIGEST}").stderr == ""


def test_the_nulls_of_a_charts_empty_blocks_are_applied(ns):
    config = dc(paused=True, containers=[container() | {"env": None, "ports": None}])
    config["spec"] |= {"strategy": {"rollingParams": None}, "replicas": None}
    config["spec"]["template"]["metadata"]["annotations"] = None
    assert apply(ns, config)["spec"]["strategy"]["type"] == "Rolling"
    assert apply(ns, stream(tags=[{"name": "a", "annotations": None}]))["spec"]["tags"][0]["name"] == "a"


def test_a_blank_does_not_delete_the_image_that_the_same_manager_applied(ns):
    manual = [image_trigger("web:latest", automatic=False)]
    apply(ns, dc(image=DIGEST, triggers=manual))
    assert image_of(apply(ns, dc(image=" ", triggers=manual))) == DIGEST


def test_an_exported_streams_generations_are_no_conflict(ns):
    source = {"kind": "DockerImage", "name": (image := ns.push("vendor:1")).tagged}
    manifest = stream(tags=[{"name": "a", "from": source, "generation": 0}])
    apply(ns, manifest)
    ns.wait_tag("web:a", image)
    before = ns.v1.get("is", "web")
    assert without_status(apply(ns, manifest)) == without_status(before)


def test_kubectl_moves_to_server_side_apply_and_changes_a_field_at_once(ns):
    ns.kubectl("apply", "-f", "-", input=dc(paused=True))
    ns.kubectl("apply", "--server-side", "-f", "-", input=dc(paused=True, replicas=2))
    assert ns.get("dc", "web")["spec"]["replicas"] == 2


def test_kubectl_apply_merges_by_name_and_says_unchanged(ns, definitions):
    config = dc(paused=True, containers=[container(env={"A": "1"}, ports=[{"containerPort": 80}])])
    tags = stream(tags=[{"name": "a", "from": {"kind": "DockerImage", "name": ns.push("vendor:1").tagged}}])
    for manifest in (config, tags):
        ns.kubectl("apply", "-f", "-", input=manifest)
        assert ns.kubectl("apply", "-f", "-", input=manifest).stdout.endswith("/web unchanged\n")
    Shell(ns)("set env dc/web B=2")
    Shell(ns)("tag web:a web:b")
    ns.kubectl("apply", "-f", "-", input=tags)
    assert [tag["name"] for tag in ns.v1.get("is", "web")["spec"]["tags"]] == ["a", "b"]
    config["spec"]["template"]["spec"]["containers"][0]["env"] = [{"name": "C", "value": "3"}]
    result = ns.kubectl("apply", "-f", "-", input=config)
    assert (result.stdout.split()[-1], result.stderr) == ("configured", "")
    variables = ns.get("dc", "web")["spec"]["template"]["spec"]["containers"][0]["env"]
    assert {variable["name"] for variable in variables} == {"B", "C"}


def test_openapi_covers_every_kind_that_is_served(ns, definitions):
    served = [ns.client.request("GET", f"/apis/{g}.openshift.io/v1")["resources"] for g in ("apps", "image")]
    assert definitions.keys() == {r["kind"] for group in served for r in group} - {"Scale"} == KINDS
    for name in (r["name"] for group in served for r in group if "/" not in r["name"]):
        eventually(lambda name=name: ns.oc("explain", name, check=False).returncode, name, equals=0)
    assert "DockerImage, ImageStreamTag" in ns.oc("explain", "istag.tag.from.kind").stdout
    field = "dc.spec.template.spec.containers.readinessProbe"
    assert "httpGet" in ns.kubectl("explain", field, "--output=plaintext-openapiv2").stdout
    listed = ns.kubectl("api-resources")
    assert listed.stderr == "" and "api.rollkeeper.io" not in listed.stdout


def test_a_new_streams_answer_has_its_repository(ns):
    made = Shell(ns).json("create is web")
    assert made["status"]["dockerImageRepository"] == f"{ns.sandbox.registry}/{ns.name}/web"
    assert apply(ns, stream("other"))["status"]["dockerImageRepository"].endswith("/other")


@pytest.mark.parametrize("patch_type", ["merge", "strategic"])
def test_a_scale_patch_may_name_the_configs_kind_as_ansible_does(ns, patch_type):
    ns.create(dc())
    body = {**dc(), "metadata": {"name": "web", "namespace": ns.name}, "spec": {"replicas": 3}}
    assert ns.v1.patch("dc", "web", body, type=patch_type, subresource="scale")["spec"] == {"replicas": 3}
    eventually(ns.sizes, equals={1: 3})


@pytest.mark.parametrize(
    "identity",
    [
        {"as-groups": [f"team-{number}" for number in range(125)]},
        {"as-groups": [f"{number:0200}" for number in range(4000)]},
        {"as-user-extra": {"claims": ["x" * 9000]}},
        {"as-user-extra": {"claims": ["x" * 900_000]}},
    ],
    ids=["125 groups", "800 KB of groups", "9 KB extra", "900 KB extra"],
)
def test_an_identity_may_be_as_large_as_the_api_server_allows(ns, tmp_path, identity):
    ns.create(dc(paused=True))
    config = json.loads(ns.kubeconfig.read_text())
    groups = [*identity.get("as-groups", ()), "system:masters"]
    config["users"][0]["user"] |= {"as": "someone", **identity, "as-groups": groups}
    (file := tmp_path / "kubeconfig").write_text(json.dumps(config))
    for kind in ("dc", "istag"):
        found = ns.kubectl("get", kind, "-o", "name", env={"KUBECONFIG": str(file)}).stdout
        assert found.count("/web") == (kind == "dc")
