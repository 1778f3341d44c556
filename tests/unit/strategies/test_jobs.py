import msgspec
import pytest

from apis.core import Pod, Revision
from apis.deploymentconfig import ConfigSpec
from strategies import jobs
from strategies.actions import Wait
from strategies.attempt import Attempt
from strategies.progress import HookRecord, Progress
from strategies.scene import Scene

NOW = 1_800_000_000


def test_a_hook_that_has_exited_is_no_crash_loop():
    status = {"containerStatuses": [{"state": {"terminated": {"exitCode": 127}}}]}
    exited = msgspec.convert({"metadata": {"name": "p"}, "status": status}, Pod)
    attempt = Attempt(Scene(NOW, 1, ()), Revision(), ConfigSpec(), Progress())
    assert jobs.waiting_for(attempt, exited, "the hook") == Wait(message="waiting for the hook (pod p)")


RUNS = {"running": {}}
BESIDE_A_PROXY = {
    "it succeeds": ({"terminated": {}}, RUNS, {}, ""),
    "it fails": ({"terminated": {"exitCode": 3}}, RUNS, {}, "pod p failed, exit code 3"),
    "it fails, to be retried": ({"terminated": {"exitCode": 3}}, RUNS, {"restartPolicy": "OnFailure"}, None),
    "only the proxy has ended": (RUNS, {"terminated": {}}, {}, None),
    "only the proxy fails": ({"terminated": {}}, {"terminated": {"exitCode": 1}}, {}, ""),
}


@pytest.mark.parametrize(("own", "proxy", "spec", "failure"), BESIDE_A_PROXY.values(), ids=BESIDE_A_PROXY)
def test_a_hooks_own_container_decides(own, proxy, spec, failure):
    statuses = [{"name": "proxy", "state": proxy}, {"name": "lifecycle", "state": own}]
    phase = "Running" if RUNS in (own, proxy) else "Failed"
    body = {"metadata": {"name": "p", "ownerReferences": [{}]}, "spec": spec}
    pod = msgspec.convert(body | {"status": {"phase": phase, "containerStatuses": statuses}}, Pod)
    attempt = Attempt(Scene(NOW, 1, (), job_pods=(pod,)), Revision(), ConfigSpec(), Progress())
    assert jobs.run(attempt, "p", HookRecord(), dict) == (pod if failure is None else jobs.Outcome(failure))
