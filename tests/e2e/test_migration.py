"""`rollkeeper apply` and `export` against a real API server, with the controller running."""

import json
from pathlib import Path

import yaml

from tests.e2e.harness import dc, eventually, image_of, image_trigger, is_ready, stream
from tests.e2e.harness.builders import service

EXAMPLES = Path(__file__).parents[2] / "examples"


def apply(ns, *objects, flags=(), **options):
    return ns.rollkeeper("apply", "-f", "-", *flags, input="\n".join(map(json.dumps, objects)), **options)


def test_an_old_template_runs_and_applying_it_again_changes_nothing(ns):
    command = ("apply", "-f", EXAMPLES / "legacy-template.yaml", "-p", "NAME=shop")
    first = ns.rollkeeper(*command)
    assert "DeploymentConfig/shop created" in first.stdout
    assert "Route/shop created" in first.stdout
    image = ns.push("shop:latest")
    assert image_of(ns.wait_complete("shop", 1)).endswith(image.digest)
    password = ns.get("secret", "shop")["data"]
    generation = ns.get("dc", "shop")["metadata"]["generation"]

    again = ns.rollkeeper(*command)
    assert [line.split()[1] for line in again.stdout.splitlines()] == ["unchanged"] * 5
    assert ns.get("secret", "shop")["data"] == password
    assert ns.get("dc", "shop")["metadata"]["generation"] == generation
    assert ns.sizes("shop") == {1: 2}


def test_case_19_an_export_applied_during_a_rollout_converges_the_first_time(ns):
    ns.create(stream())
    ns.create(dc(replicas=2, tag="web:latest"))
    ns.push()
    ns.wait_complete("web", 1)
    stale = ns.oc("get", "dc/web", "is/web", "-o", "yaml").stdout

    second = ns.push(behavior="never-ready")
    ns.wait_phase("web", 2, "Running")
    ns.rollkeeper("apply", "-f", "-", input=stale)
    assert image_of(ns.get("dc", "web")).endswith(second.digest)

    def release_new_pods():
        for pod in ns.pods(version=2):
            if not is_ready(pod):
                ns.set_behavior(pod, "ok")
        return ns.phases()

    eventually(release_new_pods, equals={1: "Complete", 2: "Complete"})
    assert ns.settle()["status"]["latestVersion"] == 2
    assert ns.sizes() == {1: 0, 2: 2}


def test_an_export_is_restored_with_its_revisions_and_no_rollout(cluster):
    old, new = cluster.namespace(), cluster.namespace()
    first = old.push("base:v1")
    pinned = {
        "name": "stable",
        "from": {"kind": "DockerImage", "name": f"{first.registry}/{first.repository}:v1"},
    }
    for obj in (
        stream(),
        stream("base-copy", tags=[{**pinned, "importPolicy": {"insecure": True}}]),
        dc(replicas=2, tag="web:latest"),
        dc("worker", tag="base-copy:stable"),
        dc("manual", image=" ", triggers=[image_trigger("web:latest", automatic=False)]),
    ):
        old.create(obj)
    old.push()
    old.wait_complete("web", 1)
    request = {"uid": old.get("dc", "manual")["metadata"]["uid"], "version": 1, "latest": True}
    old.patch("dc", "manual", {"spec": {"rolloutRequest": request}})
    old.wait_complete("manual", 1)
    head = old.push()
    old.wait_complete("web", 2)
    old.wait_complete("worker", 1)
    backup = old.rollkeeper("export").stdout
    assert [obj["kind"] for obj in yaml.safe_load_all(backup)].count("ReplicationController") == 4
    # The source has moved since it was imported, and a restore is no reason to follow it.
    old.push("base:v1")

    new.rollkeeper("apply", "-f", "-", "-n", new.name, input=backup)
    for name, sizes in {"web": {1: 0, 2: 2}, "worker": {1: 1}, "manual": {1: 1}}.items():
        restored = new.settle(name)
        assert (restored["status"]["latestVersion"], new.sizes(name)) == (max(sizes), sizes)
        assert image_of(restored) == image_of(old.get("dc", name))
        owners = [rc["metadata"]["ownerReferences"][0]["uid"] for rc in new.revisions(name)]
        assert set(owners) == {restored["metadata"]["uid"]}
    new.wait_tag("web:latest", head)
    eventually(lambda: new.get("dc", "web")["status"]["availableReplicas"], equals=2)

    new.push()
    new.wait_complete("web", 3)
    new.wait_tag("base-copy:stable", first)
    new.delete("rc", "web-2")
    again = new.rollkeeper("apply", "-f", "-", "-n", new.name, input=backup)
    assert "ReplicationController/web-2 skipped" in again.stdout
    assert new.settle()["status"]["latestVersion"] == 3


def test_one_bad_object_stops_them_all_and_a_dry_run_stores_nothing(bare_ns):
    good = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "good"}, "colour": "red"}
    no_ports = {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "bad"}, "spec": {}}
    refused = apply(bare_ns, good, no_ports, dc(pod_spec={"dnsPolicy": "Sometimes"}), check=False)
    assert refused.returncode == 1
    for words in ("2 problems (nothing was applied)", "spec.ports: Required", "spec.template.spec.dnsPolicy"):
        assert words in refused.stderr

    dry = apply(bare_ns, dc(), good, flags=["--dry-run"])
    assert dry.stdout == "ConfigMap/good created (dry run)\nDeploymentConfig/web created (dry run)\n"
    assert 'ConfigMap/good: unknown field "colour"' in dry.stderr
    assert [bare_ns.find("configmap", "good"), bare_ns.list("dc"), bare_ns.list("rc")] == [None, [], []]


def test_without_a_gateway_apply_takes_turns_with_kubectl_and_leaves_the_size_to_an_autoscaler(bare_ns):
    target = {"apiVersion": "apps.openshift.io/v1", "kind": "DeploymentConfig", "name": "web"}
    autoscaler = {
        "apiVersion": "autoscaling/v1",
        "kind": "HorizontalPodAutoscaler",
        "metadata": {"name": "web"},
        "spec": {"scaleTargetRef": target, "maxReplicas": 9},
    }
    bare_ns.kubectl("apply", "-f", "-", input=dc(replicas=2, env={"OLD": "1"}))
    bare_ns.create(autoscaler)
    bare_ns.scale("web", 5)
    assert apply(bare_ns, dc(replicas=2, env={"NEW": "1"})).stdout == "DeploymentConfig/web configured\n"
    spec = bare_ns.get("dc", "web")["spec"]
    assert (spec["replicas"], spec["template"]["spec"]["containers"][0]["env"]) == (
        5,
        [{"name": "NEW", "value": "1"}],
    )


def test_a_user_who_may_not_restore_tags_is_told_before_anything_is_written(bare_ns):
    rules = [{"apiGroups": ["image.openshift.io"], "resources": ["imagestreams"], "verbs": ["get", "create"]}]
    exported = stream() | {
        "status": {"tags": [{"tag": "latest", "items": [{"dockerImageReference": "a:1"}]}]}
    }
    exported["metadata"]["annotations"] = {"rollkeeper.io/exported": "true"}
    refused = apply(bare_ns.as_account("developer", rules=rules), exported, check=False)
    assert "needs the right to patch imagestreams/status" in refused.stderr
    assert bare_ns.list("is") == []


def test_a_binding_may_name_a_role_of_the_same_input(ns):
    header = {"apiVersion": "rbac.authorization.k8s.io/v1", "metadata": {"name": "reader"}}
    role = header | {"kind": "Role", "rules": [{"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}]}
    reference = {"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": "reader"}
    subjects = [{"kind": "ServiceAccount", "name": "default"}]
    binding = header | {"kind": "RoleBinding", "roleRef": reference, "subjects": subjects}
    # The server looks the role up only for a user who may not bind just any.
    admin = ns.as_account("owner", cluster_role="admin")
    assert "not found" in admin.rollkeeper("apply", "-f", "-", input=binding, check=False).stderr
    admin.rollkeeper("apply", "-f", "-", input={"apiVersion": "v1", "kind": "List", "items": [binding, role]})
    assert ns.get("rolebinding", "reader")["roleRef"] == reference


def test_without_a_gateway_server_side_apply_needs_no_force_once_placeholders_are_omitted(bare_ns):
    def server_side(manifest, *flags):
        converted = bare_ns.rollkeeper("convert", "-f", "-", *flags, input=manifest).stdout
        return bare_ns.kubectl("apply", "--server-side", "-f", "-", input=converted, check=False)

    bare_ns.start_controller()
    bare_ns.create(stream())
    image = bare_ns.push()
    assert server_side(dc(tag="web:latest"), "--omit-placeholders").returncode == 0
    bare_ns.wait_complete("web", 1)
    generation = bare_ns.get("dc", "web")["metadata"]["generation"]
    assert server_side(dc(tag="web:latest"), "--omit-placeholders").returncode == 0
    assert bare_ns.get("dc", "web")["metadata"]["generation"] == generation
    assert server_side(dc(tag="web:latest", env={"A": "1"}), "--omit-placeholders").returncode == 0
    assert image_of(bare_ns.wait_complete("web", 2)) == image.reference
    assert "conflict" in server_side(dc(tag="web:latest", env={"A": "1"})).stderr


def named(kind, name, version="v1", **fields):
    return {"apiVersion": version, "kind": kind, "metadata": {"name": name}, **fields}


def test_an_export_takes_what_its_configs_use_and_secrets_only_when_asked(bare_cluster):
    old, new = bare_cluster.namespace(), bare_cluster.namespace()
    volumes = [
        {"name": "a", "configMap": {"name": "settings"}},
        {"name": "b", "secret": {"secretName": "password"}},
        {"name": "c", "persistentVolumeClaim": {"claimName": "data"}},
        {"name": "d", "configMap": {"name": "gone"}},
    ]
    target = {"apiVersion": "apps.openshift.io/v1", "kind": "DeploymentConfig", "name": "web"}
    storage = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    ports = {"type": "NodePort", "selector": {"deploymentconfig": "web"}, "ports": [{"port": 80}]}
    for obj in (
        dc(pod_spec={"volumes": volumes, "serviceAccountName": "runner"}),
        named("ServiceAccount", "runner", imagePullSecrets=[{"name": "pull"}]),
        *(named("ConfigMap", name, data={"a": "1"}) for name in ("settings", "unused")),
        *(named("Secret", name, stringData={"a": "hunter2"}) for name in ("password", "pull", "unused")),
        named("PersistentVolumeClaim", "data", spec=storage),
        named("Service", "web", spec=ports),
        service("other", app="other"),
        named(
            "HorizontalPodAutoscaler",
            "web",
            "autoscaling/v2",
            spec={"scaleTargetRef": target, "maxReplicas": 3},
        ),
    ):
        old.create(obj)

    without = old.rollkeeper("export", "--with-dependencies")
    assert "kind: Secret" not in without.stdout
    assert "left out: password, pull; add --with-secrets" in without.stderr
    assert f"ConfigMap/gone in {old.name}: is in use and does not exist" in without.stderr

    # In the same cluster, the Service's address and node port are still taken.
    everything = old.rollkeeper("export", "--with-secrets").stdout
    applied = new.rollkeeper("apply", "--strict", "-f", "-", "-n", new.name, input=everything)
    assert {line.removesuffix(" created") for line in applied.stdout.splitlines()} == {
        *("DeploymentConfig/web", "Service/web", "HorizontalPodAutoscaler/web", "PersistentVolumeClaim/data"),
        *("ServiceAccount/runner", "ConfigMap/settings", "Secret/password", "Secret/pull"),
    }
    assert new.get("secret", "password")["data"] == old.get("secret", "password")["data"]


def test_every_namespace_moves_and_one_that_is_there_keeps_its_labels(private_cluster, bare_ns):
    shop, bank = private_cluster.namespace(), private_cluster.namespace()
    for size, old in enumerate((shop, bank), start=1):
        old.create(dc(replicas=size))
        old.create(
            named("Service", "web", spec={"selector": {"deploymentconfig": "web"}, "ports": [{"port": 80}]})
        )
    shop.kubectl("create", "-n", "kube-public", "-f", "-", input=dc())
    exported = shop.rollkeeper("export", "-A", "--with-dependencies")
    assert "left out, as the cluster's own: 1 in kube-public" in exported.stderr

    merged = bare_ns.rollkeeper("apply", "-f", "-", "-n", bare_ns.name, input=exported.stdout, check=False)
    assert "-n would make one of the two" in merged.stderr
    prepared = {
        "apiVersion": "v1",
        "kind": "Namespace",
        "metadata": {"name": bank.name, "labels": {"a": "b"}},
    }
    try:
        bare_ns.kubectl("apply", "-f", "-", input=prepared)
        bare_ns.rollkeeper("apply", "--strict", "-f", "-", input=exported.stdout)
        assert bank.name in bare_ns.kubectl("get", "namespaces", "-l", "a=b").stdout
        for size, old in enumerate((shop, bank), start=1):
            moved = json.loads(
                bare_ns.kubectl("get", "dc/web", "svc/web", "-n", old.name, "-o", "json").stdout
            )
            assert moved["items"][0]["spec"]["replicas"] == size
    finally:
        bare_ns.kubectl("delete", "namespace", shop.name, bank.name, "--wait=false", "--ignore-not-found")


def test_the_listed_images_can_be_copied_by_a_script(bare_ns):
    bare_ns.start_controller()
    bare_ns.create(stream())
    bare_ns.create(dc(tag="web:latest"))
    first = bare_ns.push()
    bare_ns.wait_complete("web", 1)
    head = bare_ns.push()
    bare_ns.wait_tag("web:latest", head)
    bare_ns.shell(
        'rollkeeper export --images | while read -r old to; do crane copy "$old" "$REGISTRY/new/$to"; done'
    )
    copied = f"{bare_ns.sandbox.registry}/new/{bare_ns.name}/web"
    assert bare_ns.crane("digest", f"{copied}:latest").stdout.strip() == head.digest
    assert bare_ns.crane("digest", f"{copied}@{first.digest}").stdout.strip() == first.digest
