"""Real hook and deployer pods, seen through `oc`. The numbers are those of OpenShift's e2e scenarios."""

from apis import names
from tests.e2e.harness import eventually
from tests.e2e.realnode.apps import busybox_dc, hook
from tests.e2e.realnode.node import images


def assert_in_order(text, *phrases):
    __tracebackhide__ = True
    position = 0
    for phrase in phrases:
        position = text.find(phrase, position)
        assert position >= 0, f"{phrase!r} is missing or too early in:\n{text}"


def config_map(name, **data):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": data}


def test_hooks_get_env_and_volumes_and_an_editor_can_use_logs_and_rsh(ns):
    ns.create(config_map("settings", COLOR="teal"))
    fields = {
        "envFrom": [{"configMapRef": {"name": "settings"}}],
        "volumeMounts": [{"name": "settings", "mountPath": "/settings"}],
    }
    volumes = {"volumes": [{"name": "settings", "configMap": {"name": "settings"}}]}
    hooks = {
        "pre": hook("echo pre $COLOR $(cat /settings/COLOR)", volumes=["settings"]),
        "mid": hook("echo mid $OPENSHIFT_DEPLOYMENT_NAME"),
        "post": hook("echo post; exit 1", "Ignore"),
    }
    editor = ns.as_account("editor", cluster_role="edit")
    manifest = busybox_dc(ns, strategy="Recreate", params=hooks, fields=fields, pod_spec=volumes)
    editor.oc("create", "-f", "-", input=manifest)
    ns.wait_phase("web", 1, "Running")
    story = editor.oc("logs", "--follow", "dc/web").stdout
    assert_in_order(story, "pre teal teal", "mid web-1", "post\n", "--> post: Failed, ignored", "--> Success")
    ns.wait_complete("web", 1)

    assert editor.oc("logs", "dc/web").stdout == "serving\n"
    (pod,) = ns.pods("web")
    assert editor.oc("rsh", "dc/web", "hostname").stdout.strip() == pod["metadata"]["name"]


def test_a_failed_hook_shows_its_output_and_goes_with_its_dc(ns):
    """Scenarios 7 and 17."""
    ns.create(config_map("settings", greeting="hello-from-config"))
    variable = {"name": "TEXT", "valueFrom": {"configMapKeyRef": {"name": "settings", "key": "greeting"}}}
    ns.create(busybox_dc(ns, triggers=[], params={"pre": hook("echo $TEXT; exit 1", env=[variable])}))
    ns.oc("rollout", "latest", "dc/web")

    status = ns.oc("rollout", "status", "dc/web", check=False)
    assert status.returncode != 0
    assert "has failed progressing" in status.stdout + status.stderr
    assert "hello-from-config" in ns.oc("logs", "dc/web").stdout
    ns.wait_condition("web", "Progressing", containing="exit code 1, last output: hello-from-config")
    assert ns.oc("get", "pods", "--no-headers").stdout.split()[:3] == ["web-1-hook-pre", "0/1", "Error"]

    ns.oc("delete", "dc/web")
    eventually(lambda: ns.list("pod") + ns.list("rc"), "the DC's pods and RCs to go", equals=[])


def test_a_retried_hook_restarts_in_its_pod(ns):
    """Scenario 15."""
    ns.create(busybox_dc(ns, params={"pre": hook("echo pre hook logs; exit 1", "Retry")}))
    eventually(lambda: ns.get("pod", "web-1-hook-pre")["status"]["containerStatuses"][0]["restartCount"])
    phrases = ("--> pre: Running hook pod", "pre hook logs", "--> pre: Retrying hook pod (retry #1)")
    eventually(lambda: assert_in_order(ns.oc("logs", "dc/web").stdout, *phrases) is None, "the hook's log")

    ns.oc("rollout", "cancel", "dc/web")
    ns.wait_failed("web", 1)
    eventually(lambda: ns.list("pod"), "the hook pod to go", equals=[])


def test_a_script_runs_openshift_deploy_in_stages(ns, release):
    """Scenario 11. `oc` is the deployer when it is called by that name."""
    loader = "lib64/ld-linux-x86-64.so.2"
    files = {"bin/openshift-deploy": ns.sandbox.program("oc"), loader: f"/{loader}"}
    images.push(ns.sandbox, release.deployer_image, files)
    admin = ns.as_account("owner", cluster_role="admin")
    admin.oc("create", "serviceaccount", "deployer")
    admin.kubectl(
        "create",
        "rolebinding",
        "deployer",
        "--clusterrole=system:deployer",
        f"--serviceaccount={ns.name}:deployer",
    )
    script = "set -e; openshift-deploy --until=50%; echo Halfway; openshift-deploy; echo Finished"
    manifest = busybox_dc(ns, replicas=2, params={"pre": hook("echo hook ran"), "updatePeriodSeconds": 1})
    manifest["spec"]["strategy"]["customParams"] = {"command": ["sh", "-c", script]}
    ns.create(manifest)

    ns.wait_complete("web", 1)
    log = ns.oc("logs", names.deployer_pod_name("web-1")).stdout
    print(log)
    assert_in_order(
        log, "hook ran", "--> Scaling web-1 to 2", "Reached 50%", "Halfway", "--> Success", "Finished"
    )

    ns.set_env("web", STAGE="two")
    ns.wait_complete("web", 2)
    log = ns.oc("logs", names.deployer_pod_name("web-2")).stdout
    print(log)
    assert_in_order(
        log, "web-2 up to 1", "Reached 50%", "Halfway", "web-2 up to 2", "--> Success", "Finished"
    )
    assert log.count("hook ran") == 1
    assert ns.sizes("web") == {1: 0, 2: 2}


def test_an_editor_rolls_out_reads_the_history_and_undoes(ns):
    """Scenarios 10, 12 and 16, with the rights that the chart gives to `edit`."""
    editor = ns.as_account("editor", cluster_role="edit")
    ns.create(busybox_dc(ns))
    ns.wait_complete("web", 1)
    counters = {"replicas": 1, "updatedReplicas": 1, "availableReplicas": 1, "unavailableReplicas": 0}
    eventually(lambda: counters.items() <= ns.v1.get("dc", "web")["status"].items(), "the counters")

    editor.oc(
        "patch", "dc/web", "-p", '{"spec": {"template": {"spec": {"terminationGracePeriodSeconds": 2}}}}'
    )
    ns.wait_complete("web", 2)
    rows = [line.split(None, 2) for line in editor.oc("rollout", "history", "dc/web").stdout.splitlines()]
    assert [row for row in rows if row and row[0].isdigit()] == [
        ["1", "Complete", "config change"],
        ["2", "Complete", "config change"],
    ]

    editor.oc("rollout", "latest", "dc/web")
    ns.wait_complete("web", 3)
    editor.oc("rollout", "undo", "dc/web")
    ns.wait_complete("web", 4)
    assert ns.sizes("web") == {1: 0, 2: 0, 3: 0, 4: 1}
