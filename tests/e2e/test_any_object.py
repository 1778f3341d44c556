"""Nothing that a tenant can store stops the controller, the gateway's lists, `status -A` or the console."""

import json
import re
from collections import Counter

import pytest
import urllib3
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from apis import names
from rollkeeper.sandbox import bootstrap
from rollkeeper.sandbox.client import collection_path
from tests.e2e.harness import container, dc, eventually, pod, stream
from tests.e2e.harness.builders import notifier, policy, rule, service
from tests.e2e.harness.console import Console
from tests.e2e.harness.exactness import hooked_dc
from tests.unit import damage
from tests.unit.json_values import nested

# The harness does not record this namespace: its own reader could not bear these objects.
TENANT = "tenant"
HOLE = '"a hole"'


class Site:
    """A cluster with a gateway, a controller that watches every kind, and a neighbour's app."""

    def __init__(self, ns):
        self.ns = ns
        self._http = urllib3.PoolManager(ca_certs=str(ns.sandbox.ca_file), retries=False, timeout=60)
        self.gateway = ns.sandbox.process("gateway").start()
        bootstrap.wait_for_gateway(ns.client)
        ns.client.request("POST", "/api/v1/namespaces", {"metadata": {"name": TENANT}})
        eventually(lambda: ns.client.request("GET", f"/api/v1/namespaces/{TENANT}/serviceaccounts/default"))
        self.controller = ns.cluster.start_controller("--shard-selector=!elsewhere", namespaces=[])
        ns.create(stream())
        ns.create(dc(tag="web:latest"))
        self._version = 0

    def send(self, method, path, text, token=None):
        """Whether the server took it."""
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        headers = {"Authorization": f"Bearer {token or self.ns.client.token}", "Content-Type": kind}
        return (
            self._http.request(method, self.ns.sandbox.server + path, body=text, headers=headers).status < 300
        )

    def assert_works(self):
        """Returns what `status -A` says of the tenant's DCs."""
        ns, self._version = self.ns, self._version + 1
        ns.push()
        ns.wait_complete("web", self._version)
        for resource in ("dc", "is", "istag"):
            assert ns.name in ns.oc("get", resource, "-A").stdout
            listed = json.loads(ns.oc("get", resource, "-A", "-o", "json").stdout)["items"]
            assert ns.name in {item["metadata"]["namespace"] for item in listed}
        assert f"{ns.name} " in ns.rollkeeper("status", "-A").stdout
        assert json.loads(ns.rollkeeper("doctor", "-o", "json", check=False).stdout)["findings"]
        assert self.controller.metrics().total("rollkeeper_deploymentconfigs", state="complete") >= 1
        for process in (self.controller, self.gateway):
            faults = [line for line in process.log_file.read_text().splitlines() if "Traceback" in line]
            assert process.running and not faults
        reports = json.loads(ns.rollkeeper("status", "-A", "-o", "json").stdout)["items"]
        return {report["name"]: report for report in reports if report["namespace"] == TENANT}

    def assert_the_console_draws_everything(self):
        console, links = Console.start(self.ns, "-n", TENANT), set()
        for path in ("/", "/streams"):
            eventually(lambda path=path: "<tbody>" in console.text(path), f"the console's {path}")
            for page in range(1, 6):
                links.update(
                    re.findall(r'href="((?:apps|streams)/[^"]+)"', console.text(f"{path}?page={page}"))
                )
        assert len(links) > 50
        for link in sorted(links):
            console.text(f"/{link}")
            if link.startswith(f"apps/{TENANT}/rc-"):
                assert console.request(f"/{link}/revisions").status in (200, 404)
        assert "Traceback" not in console.stop()


@pytest.fixture
def site(private_ns):
    return Site(private_ns)


def direct(obj):
    """The object and its collection, without the gateway."""
    obj = obj | {"apiVersion": obj["apiVersion"].replace("openshift.io/v1", "openshift.io/direct")}
    return obj, collection_path(
        obj["apiVersion"], obj["kind"], None if obj["kind"] == "Namespace" else TENANT
    )


def workload(version, kind, path="spec.template", **spec):
    source = {"kind": "ImageStreamTag", "name": "app:latest"}
    triggers = json.dumps([{"from": source, "fieldPath": f"{path}.spec.containers[0].image"}])
    metadata = {"annotations": {"image.openshift.io/triggers": triggers}}
    return {"apiVersion": version, "kind": kind, "metadata": metadata, "spec": spec}


def watched_kinds():
    """A sound object of each. Those that belong to a DC belong to `app`."""
    labels = {"app": "other"}
    template = {"metadata": {"labels": labels}, "spec": {"containers": [container()]}}
    selecting = {"selector": {"matchLabels": labels}, "template": template}
    job = {"spec": {"template": template | {"spec": template["spec"] | {"restartPolicy": "Never"}}}}
    tags = [
        {
            "name": "latest",
            "from": {"kind": "DockerImage", "name": "registry.invalid/app:1"},
            "reference": True,
        },
        {"name": "alias", "from": {"kind": "ImageStreamTag", "name": "latest"}, "generation": 0},
    ]
    own = {"annotations": {"rollkeeper.io/import-interval-seconds": "60", "push.rollkeeper.io/a": "a/b:c d"}}
    hold = {"annotations": {names.REJECTED_IMAGES: '{"tenant/app:latest":"a"}'}}
    return {
        "dc": hooked_dc(tag="app:latest") | {"metadata": hold},
        "is": stream(tags=tags) | {"metadata": own},
        "policy": policy(cutover={"services": ["app"], "keepOldSeconds": 1}, failFast=True),
        "rule": rule(
            selector={"matchLabels": {"tier": "prod"}},
            windows=[{"kind": "deny", "schedule": "0 16 * * 5", "duration": "1h", "timeZone": "UTC"}],
            minImageAgeSeconds=1,
        ),
        # Its Secret does not exist, so it collects messages about the other objects and calls nobody.
        "notifier": notifier(events=["failed", "stuck", "completed"], selector={"matchLabels": {}}),
        "rc": workload("v1", "ReplicationController", replicas=0, template=template) | {"metadata": {}},
        "pod": pod() | {"metadata": {"labels": {names.CONFIG_LABEL: "app", names.REVISION_LABEL: "app-1"}}},
        "hookpod": pod() | {"metadata": {"labels": {names.DEPLOYER_POD_FOR: "app-1"}}},
        "service": service(),
        "deployment": workload("apps/v1", "Deployment", replicas=0, **selecting),
        "statefulset": workload("apps/v1", "StatefulSet", replicas=0, serviceName="app", **selecting),
        "daemonset": workload("apps/v1", "DaemonSet", **selecting),
        "cronjob": workload(
            "batch/v1", "CronJob", "spec.jobTemplate.spec.template", schedule="@yearly", jobTemplate=job
        ),
        "namespace": {"apiVersion": "v1", "kind": "Namespace", "metadata": {}},
    }


def named(obj, name, **metadata):
    return obj | {"metadata": obj["metadata"] | {"name": name, **metadata}}


def managed_fields(obj):
    entry = {"manager": "m", "operation": "Update", "apiVersion": obj["apiVersion"], "fieldsType": "FieldsV1"}
    return [entry | {"fieldsV1": json.loads(HOLE)}]


def test_an_object_that_nests_too_deep_is_named_and_costs_nobody_else(site):
    ns, kinds = site.ns, watched_kinds()
    tenant = ns.as_account("tenant")
    role = {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "edit"}
    subjects = [{"kind": "ServiceAccount", "name": "tenant", "namespace": ns.name}]
    binding = {"metadata": {"name": "edit"}, "roleRef": role, "subjects": subjects}
    ns.client.request("POST", f"/apis/rbac.authorization.k8s.io/v1/namespaces/{TENANT}/rolebindings", binding)
    for depth in (600, 1000, 9000):
        deep_dc = dc(f"deep{depth}", pod_spec={"x": json.loads(HOLE)})
        for obj, path in map(direct, (deep_dc, policy(f"rules{depth}", x=json.loads(HOLE)))):
            text = json.dumps(obj).replace(HOLE, nested(depth))
            eventually(
                lambda p=path, t=text: site.send("POST", p, t, tenant.client.token), "the tenant's rights"
            )
    for kind, (obj, path) in zip(kinds, map(direct, kinds.values()), strict=True):
        text = json.dumps(named(obj, f"deep-{kind}", managedFields=managed_fields(obj)))
        assert site.send("POST", path, text.replace(HOLE, nested(2000, maps=True))), kind
        garbled = (
            text.replace(f"deep-{kind}", f"garbled-{kind}").encode().replace(HOLE.encode(), b'{"f:\xff":{}}')
        )
        assert site.send("POST", path, garbled), kind

    for _ in ("as events", "in the first lists"):
        reports = site.assert_works()
        for depth in (600, 1000, 9000):
            assert reports[f"deep{depth}"]["state"] == "Invalid"
            assert "spec.template.spec.x: nests more than 100 levels" in reports[f"deep{depth}"]["message"]
        for kind in kinds:
            eventually(lambda k=kind: f'deep-{k}"' in site.controller.log(), f"the log to name the {kind}")
        site.controller.stop()
        site.controller.log_file.write_text("")
        site.controller.start()

    there = ("-n", TENANT)
    valid = ns.kubectl(
        "get", "rolloutpolicy", "rules600", *there, "-o=jsonpath={.status.conditions[0].message}"
    )
    assert "spec.x: nests more than 100 levels" in valid.stdout
    assert f"{TENANT}/deep600: spec.template.spec.x" in ns.oc("get", "dc", "-A", "-o", "name").stderr
    assert f"{TENANT}/deep1000" in ns.rollkeeper("status", "-A").stderr
    ns.oc(
        "patch",
        "dc",
        "deep-dc",
        *there,
        "--type=json",
        '-p=[{"op":"add","path":"/spec/paused","value":true}]',
    )
    # The way out: mend it, or delete it.
    ns.oc(
        "patch",
        "dc",
        "deep1000",
        *there,
        "--type=json",
        '-p=[{"op":"remove","path":"/spec/template/spec/x"}]',
    )
    ns.oc("delete", "dc", "deep9000", *there)
    ns.oc("delete", "rolloutpolicy", "rules1000", *there)
    ns.rollkeeper("status", "deep1000", *there, "--wait", "--timeout=90s")


def test_no_stored_object_of_any_watched_kind_stops_anything(site):
    kinds, stored = watched_kinds(), Counter()
    for obj, path in map(
        direct, (kinds["is"], kinds["dc"] | {"metadata": {}}, kinds["service"], kinds["notifier"])
    ):
        assert site.send("POST", path, json.dumps(named(obj, "app")))
    site.ns.rollkeeper("status", "app", "-n", TENANT, "--wait", "--timeout=90s")
    paths = {kind: direct(obj)[1] for kind, obj in kinds.items()}
    statuses = {kind: site.ns.client.request("GET", f"{paths[kind]}/app")["status"] for kind in ("dc", "is")}
    records = site.ns.client.request("GET", f"{paths['rc']}/app-1")["metadata"]["annotations"]

    def store(kind, data):
        obj, name = direct(kinds[kind])[0], f"{kind}-{stored.total()}"
        spoilt = data.draw(st.sampled_from(["spec", "spec", "annotations", "managedFields", "status"]))
        if kind == "rc":
            # With a DC of its own, which adopts it and reads its records.
            site.send("POST", paths["dc"], json.dumps(named(direct(dc())[0], name)))
            obj = named(obj, "", labels={names.CONFIG_NAME: name}, annotations=records)
            name, spoilt = f"{name}-2", "annotations" if spoilt == "spec" else spoilt
        obj = named(obj, name)
        if spoilt == "managedFields":
            deep = nested(data.draw(st.sampled_from(damage.DEPTHS)), maps=True)
            text = json.dumps(named(obj, name, managedFields=managed_fields(obj))).replace(HOLE, deep)
        elif spoilt == "annotations" and (sound := obj["metadata"].get("annotations")):
            text = json.dumps(named(obj, name, annotations=data.draw(damage.annotations(sound))))
        elif spoilt == "status" and kind in statuses:
            patch = f'{{"status":{data.draw(damage.json_text(statuses[kind]))}}}'
            return site.send("POST", paths[kind], json.dumps(obj)) and site.send(
                "PATCH", f"{paths[kind]}/{name}/status", patch
            )
        else:
            text = json.dumps(obj | {"spec": json.loads(HOLE)}).replace(
                HOLE, data.draw(damage.json_text(obj.get("spec", {})))
            )
        return site.send("POST", paths[kind], text)

    for kind in kinds:
        # Each example adds to the cluster, so none could be run again by itself to shrink it.
        @settings(max_examples=60 if kind in ("dc", "is", "policy", "rc") else 12, phases=[Phase.generate])
        @given(st.just(kind), st.data())
        def store_some(kind, data):
            stored[kind if store(kind, data) else "refused"] += 1

        store_some()
    assert all(stored[kind] >= 3 for kind in kinds), stored

    site.assert_works()
    site.controller.restart()
    eventually(
        lambda: (
            site.controller.metrics().total("rollkeeper_reconciles_total", queue="rollouts") >= stored["dc"]
        )
    )
    assert len(site.assert_works()) > stored["dc"]
    site.assert_the_console_draws_everything()
