"""The gateway as an API: watches, patches, refusals, and the rights of its users."""

import json
import ssl
from concurrent.futures import ThreadPoolExecutor

import pytest
import urllib3

from apis import names
from tests.e2e.harness import ApiError, container, dc, eventually, stream
from tests.e2e.harness.controllers import Controller
from tests.e2e.harness.oc import rolled

TAG = ("image.openshift.io/v1", "ImageStreamTag")
IMAGE = ("image.openshift.io/v1", "ImageStreamImage")
IMPORT = ("image.openshift.io/v1", "ImageStreamImport")
TABLE = "application/json;as=Table;v=v1;g=meta.k8s.io"


def refusal(call, *args, **options):
    with pytest.raises(ApiError) as caught:
        call(*args, **options)
    return json.loads(caught.value.text)


def post(ns, subresource, name="web", **body):
    return ns.client.request("POST", ns.v1.path("dc", "web", subresource), {"name": name, **body})


def tag(name, /, **source):
    return {"apiVersion": TAG[0], "kind": TAG[1], "metadata": {"name": name}, "tag": {"from": source}}


def rule(group, resource, *verbs, **more):
    return {"apiGroups": [group], "resources": [resource], "verbs": list(verbs), **more}


def gateway_metrics(ns):
    return Controller.read_metrics(f"http://{ns.sandbox.address('gateway-metrics')}/metrics")


@pytest.mark.parametrize(("kind", "manifest"), [("dc", dc(paused=True)), ("is", stream())], ids=["dc", "is"])
def test_watches_stream_objects_and_tables_as_they_change(ns, kind, manifest):
    def watch(http, accept):
        headers = {"Authorization": f"Bearer {ns.client.token}", "Accept": accept}
        url = f"{ns.sandbox.server}{ns.v1.path(kind)}?watch=true"
        return map(json.loads, http.request("GET", url, headers=headers, preload_content=False))

    with urllib3.PoolManager(ca_certs=str(ns.sandbox.ca_file), timeout=90) as http:
        objects, tables = watch(http, "application/json"), watch(http, TABLE)
        ns.v1.create(manifest)
        added = next(objects)
        assert (added["type"], added["object"]["apiVersion"]) == ("ADDED", manifest["apiVersion"])
        assert next(tables)["object"]["rows"][0]["cells"][0] == "web"
        ns.v1.delete(kind)
        assert any(event["type"] == "DELETED" for event in objects)
    assert gateway_metrics(ns).total("rollkeeper_gateway_requests_total", verb="deletecollection", code="200")


POD_PATCHES = [
    {"containers": [{"name": "side", "image": "registry.invalid/side:1"}]},
    {"containers": [{"name": "app", "env": [{"name": "C", "value": "3"}, {"name": "A", "value": "0"}]}]},
    {"containers": [{"name": "app", "env": [{"name": "B", "$patch": "delete"}], "args": ["x"]}]},
    {"containers": [{"name": "app", "ports": [{"containerPort": 81}]}]},
    {"$setElementOrder/containers": [{"name": "app"}, {"name": "side"}]},
    {"volumes": [{"name": "v", "emptyDir": {}}]},
    {"volumes": [{"name": "v", "$retainKeys": ["name", "secret"], "secret": {"secretName": "s"}}]},
    {"tolerations": [{"key": "a", "operator": "Exists"}], "imagePullSecrets": [{"name": "p"}]},
    {"tolerations": [{"key": "b", "operator": "Exists"}], "imagePullSecrets": [{"name": "q"}]},
    {"containers": [{"$patch": "replace"}, {"name": "only", "image": "registry.invalid/only"}]},
]


def test_strategic_patches_agree_with_the_api_servers_own(ns):
    config = dc(paused=True, containers=[container(env={"A": "1", "B": "2"}, ports=[{"containerPort": 80}])])
    ns.v1.create(config)
    spec = {
        "replicas": 0,
        "selector": {"matchLabels": {"app": "web"}},
        "template": config["spec"]["template"],
    }
    ns.create({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}, "spec": spec})
    for change in POD_PATCHES:
        patch = {"spec": {"template": {"spec": change}}}
        ours, theirs = (ns.v1.patch(kind, "web", patch, type="strategic") for kind in ("dc", "deployment"))
        assert ours["spec"]["template"]["spec"] == theirs["spec"]["template"]["spec"], change


def test_patches_during_a_rollout_lose_nothing(ns):
    ns.create(dc(replicas=3))

    def annotate(number):
        ns.v1.patch("dc", "web", {"metadata": {"annotations": {f"n{number}": "x"}}}, type="strategic")

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(annotate, range(40)))
    assert len(ns.get("dc", "web")["metadata"]["annotations"]) == 40
    rolled(ns, 1)


def test_a_put_is_stale_only_if_it_missed_someones_edit(ns):
    read = ns.v1.create(dc(paused=True))
    eventually(lambda: ns.get("dc", "web")["status"]["observedGeneration"])
    read["spec"]["replicas"] = 2
    assert ns.v1.replace(read)["spec"]["replicas"] == 2
    read["spec"]["replicas"] = 3
    assert refusal(ns.v1.replace, read)["reason"] == "Conflict"


def test_bad_writes_name_the_field_and_store_nothing(ns):
    status = refusal(ns.v1.create, dc(params={"maxSurge": "many"}))
    assert (status["code"], status["details"]["causes"][0]["field"]) == (
        422,
        "spec.strategy.rollingParams.maxSurge",
    )
    assert refusal(ns.v1.create, dc(env={"PORT": 80}))["details"]["causes"][0]["field"].endswith(
        "env[0].value"
    )
    assert refusal(ns.v1.apply, dc(selector={"app": "other"}))["code"] == 422
    assert refusal(ns.v1.create, tag("web:a", kind="ImageStreamTag", name="nowhere:b"))["code"] == 422
    assert refusal(ns.v1.create, tag("web", kind="DockerImage", name="registry.invalid/a"))["code"] == 400
    assert refusal(ns.v1.get, "dc", "web")["details"]["name"] == "web"
    assert ns.list("dc") + ns.list("is") == []


def test_dry_runs_store_nothing(ns):
    ns.create(dc())
    rolled(ns, 1)
    dry = {"params": {"dryRun": "All"}}
    path = ns.v1.path("dc", "web", "instantiate")
    assert (
        ns.client.request("POST", path, {"name": "web", "force": True}, **dry)["status"]["latestVersion"] == 2
    )
    body = tag("web:a", kind="DockerImage", name=ns.push("vendor:1").tagged)
    assert ns.client.request("POST", ns.v1.path(TAG), body, **dry)["tag"]["name"] == "a"
    assert post(ns, "instantiate", latest=True)["code"] == 204
    assert ns.list("is") == []
    rolled(ns, 1)


def test_forwarded_requests_have_the_users_rights_and_no_more(ns):
    ns.create(dc(paused=True))
    patcher = ns.as_account("patcher", rules=[rule(names.APPS_GROUP, "deploymentconfigs", "patch")]).v1
    patched = patcher.patch("dc", "web", {"spec": {"replicas": 2}}, type="strategic")
    assert patched["spec"]["replicas"] == 2
    assert refusal(patcher.get, "dc", "web")["code"] == 403
    assert refusal(patcher.replace, patched)["code"] == 403
    assert (
        refusal(patcher.patch, "dc", "web", {"status": {"replicas": 9}}, subresource="status")["code"] == 403
    )
    assert refusal(patcher.patch, "dc", "web", {"metadata": {"name": "other"}})["code"] == 400
    # Applying a new object is also a create, which only the second look at the request can tell.
    denied = refusal(patcher.apply, dc("other"))
    assert denied["code"] == 403 and "is forbidden" in denied["message"]
    assert ns.find("dc", "other") is None


def test_every_group_of_the_user_is_passed_on(ns):
    rbac = "rbac.authorization.k8s.io"
    header = {"apiVersion": f"{rbac}/v1", "metadata": {"name": "team"}}
    ns.create(header | {"kind": "Role", "rules": [rule(names.APPS_GROUP, "deploymentconfigs", "list")]})
    group = {"apiGroup": rbac, "kind": "Group", "name": f"system:serviceaccounts:{ns.name}"}
    role = {"apiGroup": rbac, "kind": "Role", "name": "team"}
    ns.create(header | {"kind": "RoleBinding", "roleRef": role, "subjects": [group]})
    member = ns.as_account("member")
    eventually(lambda: member.kubectl("auth", "can-i", "list", "dc", check=False).returncode, equals=0)
    assert member.v1.list("dc") == []


def test_each_virtual_endpoint_needs_its_own_right_to_that_very_object(ns):
    for name in ("web", "other"):
        ns.create(dc(name))
        ns.wait_complete(name, 1)
    source = {"kind": "DockerImage", "name": ns.push("vendor:1").tagged}
    rules = [
        rule(names.APPS_GROUP, "deploymentconfigs/instantiate", "create", resourceNames=["web"]),
        rule(names.IMAGE_GROUP, "imagestreamtags", "update", resourceNames=["web:dev"]),
    ]
    user = ns.as_account("releaser", rules=rules).v1
    assert post(user, "instantiate", force=True)["status"]["latestVersion"] == 2
    assert refusal(post, user, "instantiate", name="other", force=True)["code"] == 400
    assert refusal(post, user, "rollback")["code"] == 403
    assert refusal(user.client.request, "GET", ns.v1.path("dc", "web", "log"))["code"] == 403

    assert user.replace(tag("web:dev", **source))["tag"]["name"] == "dev"
    assert refusal(user.replace, tag("web:prod", **source))["code"] == 403
    assert (
        refusal(user.client.request, "PUT", ns.v1.path(TAG, "web:dev"), tag("web:prod", **source))["code"]
        == 400
    )
    user.replace({**tag("web:dev"), "tag": {"name": "prod", "from": source}})
    wish = {"import": True, "images": [{"from": source, "to": {"name": "prod"}}]}
    assert (
        refusal(user.client.request, "POST", ns.v1.path(IMPORT), {"metadata": {"name": "web"}, "spec": wish})[
            "code"
        ]
        == 403
    )
    assert [entry["name"] for entry in ns.get("is", "web")["spec"]["tags"]] == ["dev"]
    rolled(ns, 2)
    rolled(ns, 1, "other")


def test_copying_from_another_namespace_needs_the_users_right_there(ns):
    builds = ns.cluster.namespace()
    builds.create(stream())
    image = builds.push()
    builds.wait_tag("web:latest", image)
    rules = [
        rule(names.IMAGE_GROUP, kind, "create", "update") for kind in ("imagestreamtags", "imagestreams")
    ]
    user = ns.as_account("tagger", rules=rules).v1
    source = {"kind": "ImageStreamTag", "name": "web:latest", "namespace": builds.name}
    for wanted in (
        tag("web:a", **source),
        tag("web:a", **source | {"name": "latest"}),
        tag("web:a", **source | {"name": "missing:latest"}),
        stream(tags=[{"name": "a", "from": source}]),
    ):
        status = refusal(user.create, wanted)
        assert status["code"] == 422 and "may not read" in status["message"]
    assert ns.list("is") == []
    builds.grant(
        "tagger", rules=[rule(names.IMAGE_GROUP, "imagestreams/layers", "get")], account_namespace=ns.name
    )
    assert user.create(tag("web:a", **source))["image"]["metadata"]["name"] == image.digest

    # The copy needs no look-up, for which this namespace might have no pull secret.
    outside = {"kind": "DockerImage", "name": f"registry.invalid/app@{image.digest}"}
    builds.v1.create({**tag("web:vendor"), "tag": {"from": outside, "reference": True}})
    copied = user.create(tag("web:b", **source | {"name": "web:vendor"}))
    assert copied["image"]["dockerImageReference"] == outside["name"]
    assert refusal(user.client.request, "GET", ns.v1.path(IMAGE, f"web@{image.digest}"))["code"] == 403


def test_a_configs_log_is_never_another_pods(ns):
    ns.create(dc(replicas=0))
    rolled(ns, 1)
    metadata = {"name": "bystander", "labels": {names.REVISION_LABEL: "web-1"}}
    spec = {"containers": [container(env={"SANDBOX_OUTPUT": "private"})]}
    ns.create({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})
    assert ns.client.request("GET", ns.v1.path("dc", "web", "log")).endswith("--> Success\n")


def test_identity_headers_count_only_with_the_front_proxys_certificate(sandbox):
    def ask(certificate=None):
        tls = ssl.create_default_context()
        tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
        if certificate:
            tls.load_cert_chain(sandbox.secret(f"{certificate}.crt"), sandbox.secret(f"{certificate}.key"))
        url = f"https://{sandbox.address('gateway')}/apis/{names.APPS_GROUP}/v1/deploymentconfigs?limit=1"
        headers = {"X-Remote-User": "admin", "X-Remote-Group": "system:masters"}
        with urllib3.PoolManager(ssl_context=tls, cert_reqs="NONE", retries=False, timeout=60) as http:
            return http.request("GET", url, headers=headers).status

    with pytest.warns(urllib3.exceptions.InsecureRequestWarning):
        assert ask("front-proxy-client") == 200
        assert ask() == 401
        # From the cluster's ordinary client authority.
        with pytest.raises(urllib3.exceptions.HTTPError):
            ask("kubelet-client")
