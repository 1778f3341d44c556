"""The sandbox's life cycle, and the simulated node against the real API server."""

import contextlib
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from rollkeeper.errors import UserError
from rollkeeper.sandbox import images, lifecycle, processes, programs
from rollkeeper.sandbox.state import Sandbox
from tests.e2e.harness import condition, container, eventually, is_ready, pod
from tests.e2e.harness.cluster import Cluster


def rollkeeper(*args, **options):
    return subprocess.run(
        [sys.executable, "-m", "rollkeeper", *args], text=True, capture_output=True, **options
    )


def survivors(directory):
    """Every sandbox process has the folder as its working directory, whether or not it was recorded."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):  # It has exited, or is not ours.
            if (process / "cwd").readlink() == directory:
                found.append(process.name)
    return found


def waiting_reason(ns, name):
    return ns.get("pod", name)["status"]["containerStatuses"][0]["state"]["waiting"]["reason"]


def wait_ready(ns, name):
    eventually(lambda: is_ready(ns.get("pod", name)), f"pod {name} to be ready")


def test_up_env_restart_and_down_with_only_cranes_registry(tmp_path):
    directory = tmp_path / "a sandbox"
    where = ("--dir", str(directory))
    try:
        started = rollkeeper(
            "sandbox",
            "up",
            *where,
            "--no-controller",
            "--no-gateway",
            "--kubernetes=1.29",
            env=os.environ | {"PATH": ""},
        )
        assert started.returncode == 0, started.stderr
        assert "simulated" in started.stdout
        script = (
            rollkeeper("sandbox", "env", *where).stdout
            + "echo $ROLLKEEPER_POLL_SECONDS; kubectl get no -o name; "
            + "kubectl version | grep -c v1.29.4; helm version --template '{{slice .Version 0 2}}'"
        )
        assert subprocess.check_output(["sh", "-ec", script], text=True).split() == [
            "1",
            "node/simulated-node",
            "2",
            "v4",
        ]
        again = rollkeeper("sandbox", "up", *where)
        assert (again.returncode, "already up" in again.stderr) == (1, True)

        sandbox = Sandbox.load(directory)
        cluster = Cluster(sandbox, tmp_path)
        ns = cluster.namespace()
        cluster.compact_etcd()
        sandbox.process("apiserver").kill()
        sandbox.process("apiserver").start()
        ns.create(pod("after", container(image=ns.push(behavior="crash").tagged)))
        eventually(lambda: waiting_reason(ns, "after"), equals="CrashLoopBackOff")
        assert ns.recorder.history().changes[-1].obj["metadata"]["name"] == "after"
        cluster.close()
        assert len(survivors(directory)) == 5
    finally:
        stopped = rollkeeper("sandbox", "down", *where)
    assert stopped.returncode == 0
    assert survivors(directory) == []
    assert "no sandbox is up" in rollkeeper("sandbox", "env", *where).stderr


def test_the_server_and_kubectl_are_of_the_version_asked_for(bare_ns):
    release = programs.for_sandbox(os.environ.get("E2E_KUBERNETES") or None)["kubernetes-server"]
    found = json.loads(bare_ns.kubectl("version", "-o", "json").stdout)
    assert {found[side]["gitVersion"] for side in ("clientVersion", "serverVersion")} == {f"v{release}"}


def test_a_failed_start_names_the_process_and_leaves_none(tmp_path, monkeypatch):
    broken = processes.Command(["sh", "-c", "echo no such flag; exit 2"], ready_url="http://127.0.0.1:0/")
    monkeypatch.setattr(lifecycle.components, "apiserver", lambda _: broken)
    with pytest.raises(UserError, match=r"(?s)apiserver exited while starting.*no such flag"):
        lifecycle.up(tmp_path)
    assert survivors(tmp_path) == []


def test_a_sandbox_goes_down_when_its_owner_is_killed(tmp_path):
    script = (
        "import os, sys, pathlib; from rollkeeper.sandbox import lifecycle\n"
        "lifecycle.components.apiserver = lambda _: os.kill(os.getpid(), 9)\n"
        "lifecycle.up(pathlib.Path(sys.argv[1]), owner_pid=os.getpid())"
    )
    assert subprocess.run([sys.executable, "-c", script, tmp_path]).returncode == -9
    assert (tmp_path / "logs" / "etcd.log").exists()
    eventually(lambda: survivors(tmp_path), equals=[])


def test_a_healthy_pod_is_bound_and_ready_in_two_writes_and_goes_when_deleted(bare_ns):
    bare_ns.create(pod("app"))
    wait_ready(bare_ns, "app")
    bare_ns.delete("pod", "app")
    eventually(lambda: bare_ns.find("pod", "app"), equals=None)
    states = [
        (bool(change.obj["spec"].get("nodeName")), change.obj["status"]["phase"])
        for change in bare_ns.recorder.history().changes
        if not change.obj["metadata"].get("deletionTimestamp")
    ]
    assert states == [(False, "Pending"), (True, "Pending"), (True, "Running")]


def test_a_pod_waits_for_its_image_and_then_follows_the_images_behavior(bare_ns):
    bare_ns.create(pod("app", container(image=f"{bare_ns.sandbox.registry}/{bare_ns.name}/web:latest")))
    eventually(lambda: waiting_reason(bare_ns, "app"), equals="ImagePullBackOff")
    bare_ns.push("web:latest", behavior="crash", output="cannot reach the database")
    eventually(lambda: waiting_reason(bare_ns, "app"), equals="CrashLoopBackOff")
    banner, output = bare_ns.kubectl("logs", "app").stdout.splitlines()
    assert ("simulated" in banner, output) == (True, "cannot reach the database")
    bare_ns.set_behavior("app", "ok")
    wait_ready(bare_ns, "app")


def test_a_crane_image_behind_an_index_runs(bare_ns):
    image = bare_ns.crane_push("web:one")
    index = image.tagged.replace(":one", ":all")
    bare_ns.crane("index", "append", "-m", image.reference, "-t", index)
    bare_ns.create(pod("app", container(image=index)))
    wait_ready(bare_ns, "app")


def test_a_refused_push_says_why(bare_sandbox):
    with pytest.raises(UserError, match="cannot push to"):
        images.push(bare_sandbox.registry, "team/web", "not/a/manifests/tag!")


def test_pods_recover_once_their_secret_exists(bare_ns):
    bare_ns.create(pod("env", container(envFrom=[{"secretRef": {"name": "db"}}])))
    mounting = container(volumeMounts=[{"name": "db", "mountPath": "/db"}])
    bare_ns.create(pod("volume", mounting, volumes=[{"name": "db", "secret": {"secretName": "db"}}]))
    eventually(lambda: waiting_reason(bare_ns, "env"), equals="CreateContainerConfigError")
    [event] = eventually(lambda: bare_ns.events("volume", reason="FailedMount"))
    assert 'secret "db" not found' in event["message"]
    assert waiting_reason(bare_ns, "volume") == "ContainerCreating"
    bare_ns.create({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "db"}})
    wait_ready(bare_ns, "env")
    wait_ready(bare_ns, "volume")


def test_the_api_server_accepts_every_status_and_the_node_then_goes_quiet(bare_ns):
    probe = {"httpGet": {"port": 8080}}
    bare_ns.create(pod("elsewhere", nodeSelector={"disk": "tape"}))
    bare_ns.create(pod("unhealthy", container(behavior="never-ready", readinessProbe=probe)))
    bare_ns.create(pod("init", initContainers=[container("setup", behavior="oom")], restartPolicy="Never"))
    bare_ns.create(pod("done", initContainers=[container("setup")], restartPolicy="OnFailure"))
    bare_ns.create(
        pod("late", container(behavior="never-ready"), restartPolicy="Never", activeDeadlineSeconds=2)
    )
    expected = {
        "elsewhere": "Pending",
        "unhealthy": "Running",
        "init": "Failed",
        "done": "Succeeded",
        "late": "Failed",
    }
    eventually(
        lambda: {p["metadata"]["name"]: p["status"]["phase"] for p in bare_ns.list("pod")}, equals=expected
    )
    assert condition(bare_ns.get("pod", "elsewhere"), "PodScheduled")["reason"] == "Unschedulable"
    assert bare_ns.get("pod", "late")["status"]["reason"] == "DeadlineExceeded"
    eventually(lambda: len(bare_ns.events("unhealthy", reason="Unhealthy")), equals=1)
    assert len(bare_ns.recorder.history().changes) <= 3 * len(expected)


def test_a_slow_pod_stays_until_released_and_a_finalizer_sees_it_end(bare_ns):
    manifest = pod("app", container(behavior="slow-stop"), terminationGracePeriodSeconds=600)
    manifest["metadata"]["finalizers"] = ["example.com/hold"]
    bare_ns.create(manifest)
    wait_ready(bare_ns, "app")
    bare_ns.delete("pod", "app")
    # The node handles changes in order, so it has seen the deletion by the time this pod is ready.
    bare_ns.create(pod("later"))
    wait_ready(bare_ns, "later")
    assert bare_ns.get("pod", "app")["status"]["phase"] == "Running"
    bare_ns.set_behavior("app", "ok")
    eventually(lambda: bare_ns.get("pod", "app")["status"]["phase"], equals="Failed")
    bare_ns.patch("pod", "app", {"metadata": {"finalizers": None}})
    eventually(lambda: bare_ns.find("pod", "app"), equals=None)
