import msgspec

from apis.core import Pod, Revision
from apis.deploymentconfig import ConfigSpec
from strategies import jobs
from strategies.actions import Wait
from strategies.attempt import Attempt
from strategies.progress import Progress
from strategies.scene import Scene

NOW = 1_800_000_000


def test_a_hook_that_has_exited_is_no_crash_loop():
    status = {"containerStatuses": [{"state": {"terminated": {"exitCode": 127}}}]}
    exited = msgspec.convert({"metadata": {"name": "p"}, "status": status}, Pod)
    attempt = Attempt(Scene(NOW, 1, ()), Revision(), ConfigSpec(), Progress())
    assert jobs.waiting_for(attempt, exited, "the hook") == Wait(message="waiting for the hook (pod p)")
