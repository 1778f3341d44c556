import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from apis.core import Pod
from controller.notifications.redaction import MAX_CHARS, without_output
from strategies import diagnosis, jobs
from strategies.actions import PodWarning
from strategies.scene import Scene

KEPT = [
    "no progress in 600s: 3 of 4 pods: CrashLoopBackOff, exit code 1",
    "step 1 of 2 (25%): check errors: no data",
    "not finished within activeDeadlineSeconds (60s): waiting for the pre hook (pod web-2-hook-pre)",
    "1 of 1 pods: Unschedulable, 0/3 nodes are available: 3 node(s) had a taint",
]
printed = st.text(min_size=1).map(lambda text: f"PRIVATE{text}PRIVATE")


def pod(phase, state):
    status = {"phase": phase, "containerStatuses": [{"name": "app", "state": state}]}
    return msgspec.convert({"metadata": {"name": "web-1-x", "uid": "p"}, "status": status}, Pod)


@pytest.mark.parametrize("sentence", KEPT)
def test_our_own_words_stay(sentence):
    assert without_output(sentence) == sentence


@given(printed)
def test_a_hooks_output_is_cut(output):
    failure = jobs._outcome(pod("Failed", {"terminated": {"exitCode": 3, "message": output}})).failure
    assert "PRIVATE" in failure
    assert without_output(failure) == "pod web-1-x failed, exit code 3"


@given(printed)
def test_a_probes_output_is_cut(output):
    unready = pod("Running", {"running": {"startedAt": "1970-01-01T00:00:01Z"}})
    scene = Scene(100, 1, (), answers={PodWarning("web-1-x", "p"): output})
    template = {"spec": {"containers": [{"name": "app", "readinessProbe": {}}]}}
    text = diagnosis.diagnose(scene, [unready], template).text
    assert "PRIVATE" in text
    assert without_output(text) == "1 of 1 pods: readiness probe failing"


@given(printed)
def test_a_lifecycle_handlers_output_is_cut(output):
    waiting = pod("Pending", {"waiting": {"reason": "PostStartHookError", "message": output}})
    assert without_output(diagnosis.problem(waiting, {}, 0).text) == "PostStartHookError"


def test_the_rest_is_one_short_line_without_credentials():
    cleaned = without_output("cannot pull https://me:hunter2@host/\n" + "x" * 9000)
    assert "hunter2" not in cleaned and cleaned.isprintable() and len(cleaned) <= MAX_CHARS + 3
