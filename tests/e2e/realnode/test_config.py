"""Tracked configuration, with a real kubelet."""

from tests.e2e.harness import eventually
from tests.e2e.harness.builders import config_map, policy
from tests.e2e.realnode.apps import busybox_dc

# The container ends when it finds /signals/stop, and Kubernetes then restarts it in the same pod.
SCRIPT = 'echo "$WORD $(cat /settings/WORD)"; until rm /signals/stop 2> /dev/null; do sleep 0.2; done'


def test_an_old_pod_that_restarts_after_an_edit_reads_the_old_content(ns):
    mounts = [{"name": name, "mountPath": f"/{name}"} for name in ("settings", "signals")]
    volumes = [{"name": "settings", "configMap": {"name": "settings"}}, {"name": "signals", "emptyDir": {}}]
    fields = {"envFrom": [{"configMapRef": {"name": "settings"}}], "volumeMounts": mounts}
    ns.create(config_map(WORD="old"))
    ns.create(policy(trackConfig=True, probationSeconds=0, steps=[{"percent": 50, "approval": True}]))
    ns.create(busybox_dc(ns, script=SCRIPT, fields=fields, pod_spec={"volumes": volumes}))
    ns.wait_complete("web", 1)

    def said(version, restarts=0):
        pods = [pod for pod in ns.pods("web", version) if "deletionTimestamp" not in pod["metadata"]]
        assert len(pods) == 1
        [pod] = pods
        [status] = pod["status"]["containerStatuses"]
        assert status["restartCount"] == restarts and "running" in status["state"]
        return pod["metadata"]["name"], ns.kubectl("logs", pod["metadata"]["name"]).stdout

    ns.apply(config_map(WORD="new"))
    eventually(lambda: said(2)[1], equals="new new\n")
    name, _ = said(1)
    ns.kubectl("exec", name, "--", "touch", "/signals/stop", check=False)
    eventually(lambda: said(1, restarts=1), equals=(name, "old old\n"))
    ns.delete("pod", name)
    eventually(lambda: said(1)[1], equals="old old\n")
