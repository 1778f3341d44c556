"""`rollkeeper assess` against a real API server. A CRD stands in for OpenShift's BuildConfigs."""

import json

from tests.e2e.harness import container, dc, eventually, pod, stream

RUNS_AS = {"securityContext": {"runAsUser": 1001}}


def named(kind, version="v1", name="web", **fields):
    return {"apiVersion": version, "kind": kind, "metadata": {"name": name}, **fields}


def serve(ns, group, kind):
    plural = f"{kind.lower()}s"
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    spec = {
        "group": group,
        "scope": "Namespaced",
        "names": {"plural": plural, "kind": kind},
        "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
    }
    definition = named("CustomResourceDefinition", "apiextensions.k8s.io/v1", f"{plural}.{group}", spec=spec)
    ns.client.request("POST", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", definition)
    eventually(lambda: ns.client.request("GET", f"/apis/{group}/v1/{plural}"))


def assess(user, *flags):
    return json.loads(user.rollkeeper("assess", "-o", "json", *flags).stdout)


def topics(found):
    return {(app["namespace"], app["name"]): [c["topic"] for c in app["concerns"]] for app in found["apps"]}


def test_a_cluster_is_assessed_with_and_without_openshifts_kinds(private_cluster):
    shop, bank = private_cluster.namespace(), private_cluster.namespace()
    volumes = [{"name": "v", "secret": {"secretName": "web"}}]
    shop.create(stream())
    shop.create(dc(tag="web:latest", pod_spec=RUNS_AS | {"volumes": volumes}))
    shop.create(named("Service", spec={"selector": {"deploymentconfig": "web"}, "ports": [{"port": 80}]}))
    shop.create(named("Secret", stringData={"password": "hunter2"}))
    labels = bank.create(dc())["spec"]["template"]["metadata"]["labels"]
    admitted = pod("web-1-a", container("app", "reg.example/app:1"))
    admitted["metadata"] |= {"labels": labels, "annotations": {"openshift.io/scc": "anyuid"}}
    bank.create(admitted)
    shop.kubectl("create", "-n", "kube-public", "-f", "-", input=dc())
    plain = assess(shop)
    assert (plain["complete"], topics(plain), plain["others"]) == (True, {(shop.name, "web"): ["image"]}, [])

    serve(shop, "build.openshift.io", "BuildConfig")
    output = {"to": {"kind": "ImageStreamTag", "name": "web:latest"}}
    shop.create(
        named("Route", "route.openshift.io/v1", spec={"to": {"name": "web"}, "tls": {"key": "hunter2"}})
    )
    shop.create(named("BuildConfig", "build.openshift.io/v1", spec={"output": output}))
    everywhere = assess(shop, "-A")
    assert topics(everywhere) == {(shop.name, "web"): ["build", "route"], (bank.name, "web"): ["scc"]}
    assert everywhere["others"] == []
    assert "kube-public" in everywhere["skippedNamespaces"]
    assert "hunter2" not in json.dumps(everywhere)

    misspelt = shop.rollkeeper("assess", "-n", "shpo", check=False)
    assert (misspelt.returncode, misspelt.stdout) == (1, "")
    assert "the namespace shpo does not exist" in misspelt.stderr


def test_a_list_that_the_user_may_not_read_is_named_and_an_absent_one_is_not(bare_ns):
    bare_ns.create(dc(pod_spec=RUNS_AS))
    rules = [{"apiGroups": ["apps.openshift.io"], "resources": ["deploymentconfigs"], "verbs": ["list"]}]
    user = bare_ns.as_account("reader", rules=rules)
    found = assess(user)
    unread = [entry["source"] for entry in found["unread"]]
    assert (found["complete"], list(topics(found))) == (False, [(bare_ns.name, "web")])
    assert f"services in the namespace {bare_ns.name}" in unread
    assert not [source for source in unread if source.startswith("buildconfigs")]

    refused = user.rollkeeper("assess", "-A", check=False)
    assert refused.returncode == 1
    assert "deploymentconfigs in all namespaces: you may not list them" in refused.stdout
