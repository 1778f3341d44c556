"""SIGKILL after each write of a rollout.

Starting a controller is dear, so one kill serves a wave of DCs. The proxy lets the first DC make one write,
the second two, and so on, and holds each one's next request. The cluster is then just as if the controller
had died at that write. Waves go on, cutting later and later, until a DC finishes before its cut.
"""

import itertools
import json
import re
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

import pytest

from apis import names
from apis.meta import format_time
from tests.e2e.harness import annotation, condition, dc, eventually, image_of, stream
from tests.e2e.harness.builders import config_map, policy, rule, service
from tests.e2e.harness.exactness import assert_rolled_out_once, hooked_dc

WAVE = [f"app{number:02}" for number in range(1, 13)]
TAG = "web:latest"
# Without a Lease to wait for; test_leadership.py covers that. No probation ends by itself among the cuts.
FLAGS = ("--no-leader-elect", "--probation-seconds=3600")


@dataclass(frozen=True)
class Case:
    objects: Callable[[str], list[dict]]
    """What to create for a DC of that name, which must follow TAG. Other names start with `<name>-`."""
    fewest_writes: int
    """Guards against a run that cuts less than it should."""
    check: Callable[..., None] = assert_rolled_out_once
    """Called with the namespace, the DC's name and its version, once the next controller has started."""
    probation_seconds: int = 0
    """If set, a DC has finished only once its probation has."""
    release: Callable = lambda ns, version: ns.push(TAG)
    """Makes that version due, and returns its image."""


def canary(name):
    return [policy(name, steps=[{"percent": 50, "holdSeconds": 1}]), dc(name, tag=TAG, replicas=2)]


def cutover(name):
    guard = policy(name, cutover={"services": [f"{name}-live"], "keepOldSeconds": 1})
    return [service(f"{name}-live", app=name), guard, dc(name, tag=TAG)]


def held_once(ns, name, version):
    assert_rolled_out_once(ns, name, version)
    progress = progress_of(ns, name, version)
    holds = [line for _, line in progress["journal"] if line.startswith("--> Holding")]
    assert len(holds) == (1 if version > 1 else 0)


def switched_once(ns, name, version):
    held_once(ns, name, version)
    assert ns.get("service", f"{name}-live")["spec"]["selector"]["deployment"] == f"{name}-{version}"


def rehearsed_once(ns, name, version):
    assert_rolled_out_once(ns, name, version)
    pods = (change.obj["metadata"] for change in ns.recorder.history().changes)
    assert len({pod["uid"] for pod in pods if pod["name"] == f"{name}-{version}-rehearsal"}) == 1


def passed_probation(ns, name, version):
    assert_rolled_out_once(ns, name, version)
    eventually(lambda: progress_of(ns, name, version)["probation"], equals="Passed")


def tracked(name):
    config = dc(name, tag=TAG)
    config["spec"]["template"]["spec"]["containers"][0]["envFrom"] = [
        {"configMapRef": {"name": f"{name}-settings"}}
    ]
    return [config_map(f"{name}-settings", version="1"), policy(name, trackConfig=True), config]


def held_then_opened(ns, version):
    """An image and an edit arrive during a freeze, which then ends by itself."""
    ns.apply(rule(windows=[{"kind": "deny"}]))
    ns.wait_condition("rule", "Open", kind="rule", status="False")
    image = ns.push(TAG)
    ns.wait_tag(TAG, image)
    for name in WAVE:
        ns.apply(config_map(f"{name}-settings", version=str(version)))
    ns.apply(rule(windows=[{"kind": "deny", "until": format_time(time.time() + 2)}]))
    return image


def copied_once(ns, name, version):
    assert_rolled_out_once(ns, name, version)

    def owners():
        copies = ns.list("configmap", f"{names.COPY_FOR}={name}")
        return sorted(
            (c["data"]["version"], *(o["name"] for o in c["metadata"]["ownerReferences"])) for c in copies
        )

    eventually(owners, equals=[(str(number), f"{name}-{number}") for number in range(1, version + 1)])


def progress_of(ns, name, version):
    return json.loads(annotation(ns.get("rc", f"{name}-{version}"), names.PROGRESS))


ONE_BY_ONE = {"maxSurge": 1, "maxUnavailable": 0}
CASES = {
    "rolling": Case(lambda name: [hooked_dc(name, tag=TAG, replicas=2, params=ONE_BY_ONE)], 15),
    "recreate": Case(
        lambda name: [hooked_dc(name, tag=TAG, replicas=2, strategy="Recreate")], 20, rehearsed_once
    ),
    "probation": Case(
        lambda name: [policy(name, probationSeconds=1), dc(name, tag=TAG)], 7, passed_probation, 1
    ),
    "steps": Case(canary, 11, held_once),
    "cutover": Case(cutover, 10, switched_once),
    "a freeze and a copy": Case(tracked, 9, copied_once, release=held_then_opened),
}


class Cuts:
    def __init__(self, first):
        self.allowed = dict(zip(WAVE, itertools.count(first)))
        self.sent = Counter()
        self.held = set()

    def holds(self, request):
        target = request.json()["metadata"]["name"] if request.method == "POST" else request.path
        if not (match := re.search(r"\bapp\d\d\b", target)):
            return False
        if self.sent[match[0]] == self.allowed[match[0]]:
            self.held.add(match[0])
            return True
        self.sent[match[0]] += 1
        return False


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_a_kill_after_any_write_loses_and_repeats_nothing(bare_ns, case):
    ns, proxy = bare_ns, bare_ns.cluster.proxy()
    ns.push(TAG)
    ns.create(stream("web"))
    for obj in itertools.chain.from_iterable(map(case.objects, WAVE)):
        ns.create(obj)
    controller = ns.start_controller(*FLAGS, proxy=proxy)
    for name in WAVE:
        ns.wait_complete(name, 1)

    for version in itertools.count(2):
        cuts = Cuts(first=(version - 2) * len(WAVE) + 1)
        hang = proxy.hang(write=True, where=cuts.holds)
        image = case.release(ns, version)
        eventually(
            lambda v=version, c=cuts: c.held | finished(ns, v, case), "each DC's cut", equals=set(WAVE)
        )
        controller.kill()
        hang.remove()
        controller.start()
        for name in WAVE:
            case.check(ns, name, version)
            assert image_of(ns.get("rc", f"{name}-{version}")) == image.reference
        if uncut := set(WAVE) - cuts.held:
            assert min(cuts.sent[name] for name in uncut) >= case.fewest_writes
            return


def finished(ns, version, case):
    on_probation = {rc["metadata"]["name"] for rc in ns.list("rc") if annotation(rc, names.PROBATION)}
    return {
        name
        for config in ns.list("dc")
        if config["status"]["latestVersion"] == version
        and condition(config, "Progressing")["reason"] == "NewReplicationControllerAvailable"
        and (name := config["metadata"]["name"])
        and not (case.probation_seconds and f"{name}-{version}" in on_probation)
    }


def crash(ns, name):
    ns.set_behavior(ns.pods(name, 2)[0], "crash")


def cancel(ns, name):
    ns.annotate("rc", f"{name}-2", {names.CANCELLED: "true"})


HELD = {"command": ["wait"], "env": [{"name": "SANDBOX_BEHAVIOR", "value": "never-ready"}]}
WAYS_BACK = {
    "a failed probation": ("Rolling", {}, crash),
    "a rehearsed return": ("Recreate", {"post": {"failurePolicy": "Abort", "execNewPod": HELD}}, cancel),
}


@pytest.mark.parametrize(("strategy", "params", "fail"), WAYS_BACK.values(), ids=WAYS_BACK)
def test_a_kill_after_any_write_of_the_way_back_leaves_nothing_behind(bare_ns, strategy, params, fail):
    ns, proxy = bare_ns, bare_ns.cluster.proxy()
    controller = ns.start_controller(*FLAGS, proxy=proxy)
    for name in WAVE:
        ns.create(dc(name, strategy=strategy))
    for name in WAVE:
        ns.wait_complete(name, 1)
        ns.patch(
            "dc",
            name,
            {"spec": dc(name, image="registry.invalid/app:2", strategy=strategy, params=params)["spec"]},
        )
    for name in WAVE:
        ns.wait_condition(
            name, "Progressing", containing="the post hook (pod"
        ) if params else ns.wait_complete(name, 2)

    def back():
        available = {rc["metadata"]["name"]: rc["status"].get("availableReplicas", 0) for rc in ns.list("rc")}
        pods = Counter(pod["metadata"]["name"][:5] for pod in ns.list("pod"))
        return {name for name in WAVE if available[f"{name}-1"] == pods[name] == 1}

    cuts = Cuts(first=1)
    hang = proxy.hang(write=True, where=cuts.holds)
    for name in WAVE:
        fail(ns, name)
    eventually(lambda: cuts.held | back(), "each DC's cut", equals=set(WAVE))
    controller.kill()
    hang.remove()
    assert len(cuts.held) >= 2 and WAVE[-1] not in cuts.held, "the cuts must span the whole way back"
    controller.start()
    eventually(back, equals=set(WAVE))
    for name in WAVE:
        ns.wait_failed(name, 2)
        assert ns.sizes(name) == {1: 1, 2: 0}
    assert not [obj for obj in ns.list("pod") + ns.list("rc") if obj["metadata"].get("finalizers")]
