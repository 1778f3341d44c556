"""Stored and processed Templates, with the real `oc`."""

import json

import pytest

from tests.e2e.harness import ApiError, dc, image_of
from tests.e2e.harness.oc import Shell, rolled


def template(name, image, **fields):
    config = dc("${NAME}", image=image, env={"PASSWORD": "${PASSWORD}"}) | {"apiVersion": "v1"}
    config["spec"]["replicas"] = "${{REPLICAS}}"
    config["spec"]["selector"] = config["spec"]["template"]["metadata"]["labels"]
    binding = {"apiVersion": "v1", "kind": "RoleBinding", "metadata": {"name": "${NAME}"}}
    binding |= {"roleRef": {"name": "view"}, "subjects": [{"kind": "ServiceAccount", "name": "default"}]}
    return {
        "apiVersion": "template.openshift.io/v1",
        "kind": "Template",
        "metadata": {"name": name, "annotations": {"description": "A shop.\nIt sells things."}},
        "message": "Log in to ${NAME} with ${PASSWORD}.",
        "labels": {"template": name},
        "parameters": [
            {"name": "NAME", "required": True},
            {"name": "REPLICAS", "value": "1"},
            {"name": "PASSWORD", "generate": "expression", "from": "pw[0-9]{8}"},
        ],
        "objects": [config, binding],
        **fields,
    }


def test_a_template_is_processed_stored_changed_and_started(ns):
    oc, image = Shell(ns.as_account("admin", cluster_role="admin")), ns.push()
    shop = template("shop", image.reference)
    assert "parameter NAME is required and must be specified" in oc("process -f -", input=shop, fails=True)
    oc("apply -f -", input=oc("process -f - -p NAME=web -p REPLICAS=2 -l stage=dev", input=shop))
    assert image_of(rolled(ns, 1)) == image.reference and ns.sizes("web") == {1: 2}
    assert {"template": "shop", "stage": "dev"}.items() <= ns.get("dc", "web")["metadata"]["labels"].items()
    rules = [{"resources": ["deploymentconfigs", "imagestreams"], "verbs": ["get", "update"]}]
    role = {"apiVersion": "v1", "kind": "Role", "metadata": {"name": "old"}, "rules": rules}
    oc("apply -f -", input=oc("process -f - -p NAME=x", input=shop | {"objects": [role]}))
    assert ["apps.openshift.io"] in [rule["apiGroups"] for rule in ns.get("role", "old")["rules"]]
    assert ns.get("rolebinding", "web")["roleRef"]["kind"] == "ClusterRole"

    oc("apply -f -", input=shop)
    assert oc.table("get templates")[1] == ["shop", "A", "shop.", "3", "(1", "blank)", "2"]
    shop["parameters"][0]["value"] = "stored"
    assert "configured" in oc("apply -f -", input=shop)
    assert "unchanged" in oc("apply -f -", input=shop)
    ns.kubectl("apply", "--server-side", "-f", "-", input=shop)
    said = oc("new-app --template shop")
    (password,) = ns.get("dc", "stored")["spec"]["template"]["spec"]["containers"][0]["env"]
    assert f"Log in to stored with {password['value']}." in said and len(password["value"]) == 10
    oc("delete template shop")
    assert "could not be found" in oc("process shop", fails=True)

    file = ns.cluster.directory / "shop.json"
    file.write_text(json.dumps(shop))
    oc(f"new-app -f {file} -p NAME=filed")
    assert ns.find("dc", "filed")


def test_everyone_uses_the_shared_namespace_and_only_an_administrator_writes_it(ns):
    shared = template(ns.name, "registry.example.com/shop:1")
    del shared["objects"][1]
    oc = Shell(ns.as_account("editor", cluster_role="edit"))
    assert "forbidden" in oc("create -n openshift -f -", input=shared, fails=True)
    Shell(ns)("create -n openshift -f -", input=shared)
    assert oc.json(f"process openshift//{ns.name} -p NAME=a")["items"][0]["metadata"]["name"] == "a"
    assert ns.name in oc("new-app --list")
    assert oc.json(f"process {ns.name} -n openshift -p NAME=a")["items"]
    oc(f"new-app --template {ns.name} -p NAME=web -p REPLICAS=0")
    assert ns.find("dc", "web")
    viewer = Shell(ns.as_account("viewer", cluster_role="view"))
    assert "forbidden" in viewer(f"process openshift//{ns.name} -p NAME=a", fails=True)


def test_a_template_that_would_grow_past_the_limit_is_refused(ns):
    objects = [{"apiVersion": "v1", "kind": "ConfigMap", "data": {"a": "${BIG}" * 1000}}]
    bomb = template("bomb", "", objects=objects, parameters=[{"name": "BIG", "value": "x" * 100_000}])
    with pytest.raises(ApiError, match="16 MiB") as refusal:
        ns.client.request(
            "POST", f"/apis/template.openshift.io/v1/namespaces/{ns.name}/processedtemplates", bomb
        )
    assert refusal.value.status == 422
