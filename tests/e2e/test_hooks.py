"""Lifecycle hooks and deployer pods."""

import json

import pytest

from tests.e2e.harness import annotation, container, dc, eventually, image_of, phase, stream

CANCEL = {"openshift.io/deployment.cancelled": "true"}


def hook(policy="Abort", behavior=None, output=None, **fields):
    env = container(behavior=behavior, env={"SANDBOX_OUTPUT": output} if output else None).get("env", [])
    return {"failurePolicy": policy, "execNewPod": {"command": ["migrate"], "env": env, **fields}}


def with_hooks(ns, strategy="Rolling", replicas=1, **params):
    """Version 1 completes without hooks, and version 2 starts with them."""
    ns.create(dc("web", replicas=replicas, strategy=strategy))
    ns.wait_complete("web", 1)
    changed = dc("web", replicas=replicas, strategy=strategy, params=params, env={"V": "2"})
    ns.patch("dc", "web", {"spec": changed["spec"]})


def wait_running(ns, pod):
    return eventually(lambda: ns.get("pod", pod)["status"]["phase"], equals="Running")


def created_pods(ns):
    names = [c.obj["metadata"]["name"] for c in ns.recorder.history().changes if c.kind == "pod"]
    return [name if "-hook-" in name else name.rpartition("-")[0] for name in dict.fromkeys(names)]


def test_hooks_run_in_order_around_a_recreate(ns):
    with_hooks(ns, "Recreate", pre=hook(), mid=hook(), post=hook())
    ns.wait_complete("web", 2)
    assert created_pods(ns) == ["web-1", "web-2-hook-pre", "web-2-hook-mid", "web-2", "web-2-hook-post"]
    eventually(
        lambda: [len(ns.events("web", reason=reason)) for reason in ("Started", "Completed")], equals=[3, 3]
    )
    eventually(lambda: not any(pod["metadata"].get("finalizers") for pod in ns.list("pod")))


def test_a_hook_gets_the_new_image_env_and_named_volume(ns):
    """Field case 17."""
    ns.create(stream("web"))
    ns.create({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "db"}})
    ns.create({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "shop"}})
    mounts = [{"name": "data", "mountPath": "/data"}, {"name": "cache", "mountPath": "/cache"}]
    app = container(
        image=" ", env={"A": "1", "B": "$(A)"}, envFrom=[{"secretRef": {"name": "db"}}], volumeMounts=mounts
    )
    pod_spec = {
        "serviceAccountName": "shop",
        "automountServiceAccountToken": False,
        "tolerations": [{"key": "shop", "operator": "Exists"}],
        "volumes": [{"name": "data", "emptyDir": {}}, {"name": "cache", "emptyDir": {}}],
    }
    pre = hook(volumes=["data"])
    pre["execNewPod"]["env"] = [{"name": "C", "value": "3"}, {"name": "A", "value": "hook"}]
    ns.create(dc("web", tag="web:latest", containers=[app], pod_spec=pod_spec, params={"pre": pre}))
    ns.push("web:latest")
    ns.wait_complete("web", 1)
    image = ns.push("web:latest")
    ns.wait_complete("web", 2)

    pod = ns.get("pod", "web-2-hook-pre")
    (ran,) = pod["spec"]["containers"]
    assert (ran["name"], ran["image"], ran["command"]) == ("lifecycle", image.reference, ["migrate"])
    assert [(variable["name"], variable["value"]) for variable in ran["env"]] == [
        *(("A", "hook"), ("B", "$(A)"), ("C", "3")),
        *(("OPENSHIFT_DEPLOYMENT_NAME", "web-2"), ("OPENSHIFT_DEPLOYMENT_NAMESPACE", ns.name)),
    ]
    assert (ran["envFrom"], ran["volumeMounts"]) == (app["envFrom"], mounts[:1])
    assert pod["spec"]["serviceAccountName"] == "shop"
    assert pod_spec["tolerations"][0] in pod["spec"]["tolerations"]
    assert pod["metadata"]["labels"] == {
        "openshift.io/deployer-pod-for.name": "web-2",
        "openshift.io/deployer-pod.type": "hook-pre",
    }


@pytest.mark.parametrize("point", ["pre", "post"])
def test_abort_fails_with_the_output_and_the_old_revision_serves(ns, point):
    """With upstream scenario 17: the failed pod stays until the DC goes."""
    with_hooks(
        ns, replicas=2, **{point: hook(behavior="crash", output="no table in postgres://app:hunter2@db/x")}
    )
    ns.wait_failed("web", 2)
    message = ns.wait_condition("web", "Progressing", reason="ProgressDeadlineExceeded")["message"]
    assert f"the {point} hook failed: pod web-2-hook-{point} failed, exit code 1, last output: " in message
    assert message.endswith("no table in postgres://***@db/x")
    eventually(lambda: ns.sizes("web"), equals={1: 2, 2: 0})
    assert ns.get("pod", f"web-2-hook-{point}")["status"]["phase"] == "Failed"
    ns.delete("dc", "web")
    eventually(lambda: ns.list("pod") + ns.list("rc"), equals=[])


def test_ignore_carries_on_with_a_warning(ns):
    with_hooks(ns, pre=hook("Ignore", behavior="crash"))
    ns.wait_complete("web", 2)
    assert eventually(lambda: ns.events("web", reason="Failed"))[0]["type"] == "Warning"


def test_retry_restarts_the_hook_until_it_succeeds(ns):
    """Upstream scenario 15."""
    with_hooks(ns, pre=hook("Retry", behavior="crash"))
    eventually(lambda: "retry #1" in annotation(ns.get("rc", "web-2"), "rollkeeper.io/progress"))
    assert ns.sizes("web") == {1: 1, 2: 0}
    ns.set_behavior("web-2-hook-pre", "ok")
    ns.wait_complete("web", 2)


def test_a_hook_that_finished_and_was_deleted_while_the_controller_was_down_counts(bare_ns):
    ns = bare_ns
    controller = ns.start_controller("--no-leader-elect")
    ns.create(dc("web", params={"pre": hook(behavior="never-ready")}))
    wait_running(ns, "web-1-hook-pre")
    controller.kill()
    ns.set_behavior("web-1-hook-pre", "ok")
    eventually(lambda: ns.get("pod", "web-1-hook-pre")["status"]["phase"], equals="Succeeded")
    ns.delete("pod", "web-1-hook-pre")
    controller.start()
    ns.wait_complete("web", 1)
    eventually(lambda: ns.find("pod", "web-1-hook-pre") is None)


def test_deleting_a_running_hook_fails_the_rollout_and_a_retry_runs_it_again(ns):
    with_hooks(ns, pre=hook(behavior="never-ready"))
    wait_running(ns, "web-2-hook-pre")
    ns.delete("pod", "web-2-hook-pre")
    ns.wait_condition("web", "Progressing", status="False", containing="was deleted before it finished")
    ns.annotate("rc", "web-2", {"openshift.io/deployment.phase": "New"})
    eventually(lambda: phase(ns.get("rc", "web-2")), equals="Running")
    wait_running(ns, "web-2-hook-pre")
    ns.set_behavior("web-2-hook-pre", "ok")
    ns.wait_complete("web", 2)


def test_cancelling_while_a_hook_cannot_start(ns):
    """Field case 10."""
    stuck = dc("web", params={"pre": hook()}, pod_spec={"nodeSelector": {"disk": "none"}})
    ns.create(stuck)
    ns.wait_condition("web", "Progressing", containing="the pre hook (pod web-1-hook-pre): Unschedulable")
    ns.annotate("rc", "web-1", CANCEL)
    ns.wait_condition("web", "Progressing", status="False", reason="RolloutCancelled")
    ns.patch("dc", "web", {"spec": {"template": {"spec": {"nodeSelector": None}}}})
    ns.wait_complete("web", 2)
    eventually(lambda: ns.find("pod", "web-1-hook-pre") is None)
    assert (
        annotation(ns.get("rc", "web-1"), "openshift.io/deployment.status-reason") == "cancelled by the user"
    )


def test_the_active_deadline_ends_a_hook_that_hangs(ns):
    manifest = dc("web", params={"timeoutSeconds": 1, "pre": hook(behavior="never-ready")})
    manifest["spec"]["strategy"]["activeDeadlineSeconds"] = 3
    ns.create(manifest)
    ns.wait_failed("web", 1)
    assert "Deadline" in ns.wait_condition("web", "Progressing", status="False")["message"]


def test_scaling_during_a_pre_hook_scales_the_old_revision(ns):
    with_hooks(ns, pre=hook(behavior="never-ready"))
    wait_running(ns, "web-2-hook-pre")
    ns.scale("web", 3)
    eventually(lambda: ns.sizes("web"), equals={1: 3, 2: 0})
    ns.delete("dc", "web")
    eventually(lambda: ns.list("pod"), equals=[])


def tagging(tag):
    return {"failurePolicy": "Abort", "tagImages": [{"to": {"kind": "ImageStreamTag", "name": tag}}]}


def test_four_configs_tag_into_one_stream_at_once(ns):
    """Field case 20, and upstream scenario 6: the stream does not exist at first."""
    processes = {"web": 2, "worker": 0, "clock": 0, "mail": 0}
    ns.create(stream("app"))
    for name, replicas in processes.items():
        ns.create(dc(name, replicas=replicas, tag="app:latest", params={"post": tagging(f"deployed:{name}")}))
    for version in (1, 2):
        image = ns.push("app:latest")
        for name in processes:
            assert image_of(ns.wait_complete(name, version)) == image.reference
            ns.wait_tag(f"deployed:{name}", image)
    tags = ns.get("is", "deployed")["spec"]["tags"]
    assert {tag["name"]: tag["from"]["name"] for tag in tags} == dict.fromkeys(processes, image.reference)
    assert [event for event in ns.events() if event["type"] == "Warning"] == []


def test_a_deployer_pod_waits_for_its_image_and_account_before_anything_scales(ns):
    ns.create(dc("web", replicas=2))
    ns.wait_complete("web", 1)
    custom = {"type": "Custom", "customParams": {"command": ["deploy"]}}
    ns.patch("dc", "web", {"spec": {"strategy": custom, "template": dc(env={"V": "2"})["spec"]["template"]}})
    ns.wait_condition("web", "Progressing", containing="--deployer-image")

    params = {"image": "registry.invalid/deployer", "environment": container(behavior="never-ready")["env"]}
    template = dc(env={"V": "3"})["spec"]["template"]
    ns.patch("dc", "web", {"spec": {"strategy": {"customParams": params}, "template": template}})
    ns.wait_condition("web", "Progressing", containing="has no service account deployer")
    assert ns.sizes("web") == {1: 2, 2: 0, 3: 0}

    ns.create({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "deployer"}})
    rc = ns.wait_phase("web", 3, "Running")
    assert annotation(rc, "openshift.io/deployer-pod.name") == "web-3-deploy"
    pod = ns.get("pod", "web-3-deploy")
    assert pod["spec"]["serviceAccountName"] == "deployer"
    assert {"name": "OPENSHIFT_DEPLOYMENT_NAME", "value": "web-3"} in pod["spec"]["containers"][0]["env"]
    ns.settle("web")
    assert ns.sizes("web") == {1: 2, 2: 0, 3: 0}

    ns.set_behavior(pod, "ok")
    ns.wait_complete("web", 3)
    assert ns.sizes("web") == {1: 0, 2: 0, 3: 2}


def test_a_deployer_pod_is_gone_before_the_next_starts_and_its_failure_is_reported(ns):
    ns.create({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "deployer"}})

    def manifest(behavior):
        params = {"image": "registry.invalid/deployer", "environment": container(behavior=behavior)["env"]}
        return dc("web", strategy="Custom", params=params, env={"V": behavior})

    ns.create(manifest("never-ready"))
    ns.wait_phase("web", 1, "Running")
    ns.patch("dc", "web", {"spec": manifest("crash")["spec"]})
    ns.wait_failed("web", 2)
    ns.wait_condition("web", "Progressing", containing="the deployer pod web-2-deploy failed, exit code 1")
    unfinished = set()
    for change in ns.recorder.history().changes:
        if change.kind == "pod":
            over = change.deleted or change.obj["status"]["phase"] in ("Succeeded", "Failed")
            (unfinished.discard if over else unfinished.add)(change.obj["metadata"]["name"])
            assert len(unfinished) <= 1


@pytest.mark.parametrize(("behavior", "phase"), [("ok", "Complete"), ("crash", "Failed")])
def test_a_container_that_a_mesh_adds_neither_decides_nor_stays(bare_ns, behavior, phase):
    def inject(request):
        body = request.json()
        body["spec"]["containers"].insert(0, container("proxy", behavior="never-ready"))
        request.body = json.dumps(body).encode()

    ns, proxy = bare_ns, bare_ns.cluster.proxy()
    rule = proxy.before(inject, method="POST", path="/pods$", times=None)
    ns.start_controller(proxy=proxy)
    run = {"command": ["migrate"], "env": [{"name": "SANDBOX_BEHAVIOR", "value": behavior}]}
    ns.create(dc(params={"pre": {"failurePolicy": "Abort", "execNewPod": run}}))
    ns.wait_phase("web", 1, phase)
    eventually(lambda: ns.find("pod", "web-1-hook-pre") is None, "the hook's pod to go")
    assert rule.hits == 1


def test_a_hook_inherits_resource_claims_and_its_user_namespace(ns):
    claims = [{"name": name, "resourceClaimName": name} for name in ("gpu", "another-containers")]
    limit = {"path": "limit", "resourceFieldRef": {"containerName": "app", "resource": "limits.cpu"}}
    pod_spec = {
        "hostUsers": False,
        "resourceClaims": claims,
        "volumes": [{"name": "facts", "downwardAPI": {"items": [limit]}}],
    }
    pre = {"failurePolicy": "Abort", "execNewPod": {"command": ["migrate"], "volumes": ["facts"]}}
    app = container(resources={"claims": [{"name": "gpu"}]})
    ns.create(dc(containers=[app], pod_spec=pod_spec, params={"pre": pre}))
    ns.wait_complete("web", 1)
    spec = ns.get("pod", "web-1-hook-pre")["spec"]
    assert (spec["hostUsers"], spec["resourceClaims"]) == (False, claims[:1])
    assert spec["volumes"][0]["downwardAPI"]["items"][0]["resourceFieldRef"]["containerName"] == "lifecycle"
