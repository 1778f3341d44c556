import msgspec
import pytest

from apis.core import Pod
from apis.meta import format_time
from strategies.actions import PodWarning
from strategies.diagnosis import Diagnosis, clean, diagnose
from strategies.scene import Scene

NOW = 1_800_000_000
TEMPLATE = {
    "spec": {
        "containers": [{"name": "app", "image": "shop/web:1", "readinessProbe": {"initialDelaySeconds": 30}}]
    }
}


def pod(name="p", *, phase="Running", **container):
    status = {"phase": phase, "containerStatuses": [{"name": "app", **container}]}
    metadata = {"name": name, "uid": name, "creationTimestamp": format_time(NOW)}
    return msgspec.convert({"metadata": metadata, "status": status}, Pod)


def waiting(reason, message=""):
    return {"state": {"waiting": {"reason": reason, "message": message}}}


def crashed(code, restarts, reason="Error"):
    return {"restartCount": restarts, "lastState": {"terminated": {"exitCode": code, "reason": reason}}}


def running(seconds):
    return {"state": {"running": {"startedAt": format_time(NOW - seconds)}}}


def explain(*pods, template=TEMPLATE):
    answers = {PodWarning(p.metadata.name, p.metadata.uid): "probe said 503" for p in pods}
    return diagnose(Scene(NOW, 1, (), answers=answers), pods, template)


PULL = "1 of 1 pods: ImagePullBackOff, cannot pull shop/web:1"
CASES = {
    "starting": (pod(phase="Pending", **waiting("ContainerCreating")), Diagnosis()),
    "within the probe's delay": (pod(**running(20)), Diagnosis()),
    "past it": (pod(**running(40)), Diagnosis("1 of 1 pods: readiness probe failing (probe said 503)")),
    "a first failed pull may pass": (pod(**waiting("ErrImagePull")), Diagnosis(PULL)),
    "a pull in back-off": (pod(**waiting("ImagePullBackOff")), Diagnosis(PULL, hopeless=True)),
    "one crash may pass": (
        pod(**running(1), **crashed(2, 1)),
        Diagnosis("1 of 1 pods: CrashLoopBackOff, exit code 2"),
    ),
    "a crash loop": (
        pod(**waiting("CrashLoopBackOff"), **crashed(1, 3)),
        Diagnosis("1 of 1 pods: CrashLoopBackOff, exit code 1", hopeless=True),
    ),
    "out of memory": (
        pod(**waiting("CrashLoopBackOff"), **crashed(137, 2, "OOMKilled")),
        Diagnosis("1 of 1 pods: OOMKilled, exit code 137; raise the memory limit", hopeless=True),
    ),
    "ready after an old crash": (pod(ready=True, **running(90), **crashed(1, 4)), Diagnosis()),
}


@pytest.mark.parametrize(("subject", "expected"), CASES.values(), ids=CASES)
def test_one_pod(subject, expected):
    assert explain(subject) == expected


INIT = {"initContainerStatuses": [{"name": "wait-for-db", **running(9)}]}
SLOW_STARTS = {
    "a pull takes time": ({}, 20, "", "ContainerCreating", False),
    "but not for ever": ({}, 61, "", "ContainerCreating after 60s", True),
    "a warning is a fault": ({}, 20, "no volume", "ContainerCreating (no volume)", True),
    "an init container works": (INIT, 20, "", "init container wait-for-db still running", False),
    "or hangs": (INIT, 61, "", "init container wait-for-db still running after 60s", True),
}


@pytest.mark.parametrize(("status", "age", "warning", "text", "stuck"), SLOW_STARTS.values(), ids=SLOW_STARTS)
def test_a_slow_start_is_named_before_it_counts_as_stuck(status, age, warning, text, stuck):
    body = msgspec.to_builtins(pod(phase="Pending", **waiting("ContainerCreating")))
    subject = msgspec.convert(body | {"status": body["status"] | status}, Pod)
    found = diagnose(Scene(NOW + age, 1, (), answers={PodWarning("p", "p"): warning}), [subject], TEMPLATE)
    assert (found.text, found.stuck) == (f"1 of 1 pods: {text}", stuck)


def with_status(**status):
    return msgspec.convert({"metadata": {"name": "p", "uid": "p"}, "status": status}, Pod)


CRASHING, UNPULLED = pod(**crashed(1, 2)), pod(**waiting("ErrImagePull"))
CAUSES = {
    "pull": ([UNPULLED], "image_pull"),
    "no image name": ([pod(**waiting("InvalidImageName"))], "image_pull"),
    "crash": ([CRASHING], "crash_loop"),
    "the largest group": ([CRASHING, UNPULLED, UNPULLED], "image_pull"),
    "the largest that is known": (
        [CRASHING, *[with_status(phase="Failed", reason="Evicted")] * 2],
        "crash_loop",
    ),
    "memory": ([pod(**crashed(137, 2, "OOMKilled"))], "out_of_memory"),
    "probe": ([pod(**running(40))], "not_ready"),
    "no node": ([with_status(conditions=[{"type": "PodScheduled", "status": "False"}])], "unschedulable"),
    "no Secret": ([pod(**waiting("CreateContainerConfigError"))], "container_setup"),
    "init": ([with_status(**INIT)], "init_container"),
    "words of another cause": ([pod(**waiting("Odd", "1 of 1 pods: OOMKilled"))], "other"),
}


@pytest.mark.parametrize(("pods", "cause"), CAUSES.values(), ids=CAUSES)
def test_the_cause_comes_from_the_pods_and_not_from_the_words(pods, cause):
    assert explain(*pods).cause == cause


def test_causes_are_grouped_largest_first_and_bounded():
    pods = [pod(f"p{code}-{copy}", **crashed(code, 2)) for code in range(1, 6) for copy in range(code)]
    assert explain(*pods).text == (
        "5 of 15 pods: CrashLoopBackOff, exit code 5; 4 of 15 pods: CrashLoopBackOff, exit code 4; "
        "3 of 15 pods: CrashLoopBackOff, exit code 3; and 2 more causes"
    )


def test_the_container_is_named_when_there_are_several():
    template = {"spec": {"containers": [{"name": "app"}, {"name": "proxy"}]}}
    assert explain(pod(**crashed(1, 2)), template=template).text.endswith("exit code 1 in container app")


def test_events_are_asked_for_only_when_the_status_does_not_say_why():
    assert diagnose(Scene(NOW, 1, ()), [pod(**running(40))], TEMPLATE) == PodWarning("p", "p")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("postgres://app:hunter2@db/x", "postgres://***@db/x"),
        ("DB_PASSWORD=hunter2 next", "DB_PASSWORD=*** next"),
        ('{"token": "abc"}', '{"token": ***'),
        ("Authorization: Bearer abc.def", "Authorization: Bearer ***"),
        ('secret "db" not found', 'secret "db" not found'),
        ("postgres://app:p@ss@db/x", "postgres://***@db/x"),
        ("SECRET_KEY: hunter2", "SECRET_KEY: ***"),
        ("password='correct horse' next", "password=*** next"),
        ("+ migrate --password hunter2 up", "+ migrate --password *** up"),
        ("red\x1b[31m\r\nline", "red [31m line"),
        ("x" * 500, "x" * 240 + "..."),
    ],
)
def test_output_is_cleaned(text, expected):
    assert clean(text) == expected
