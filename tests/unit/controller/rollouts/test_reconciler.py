"""Any interleaving of users, Kubernetes, stale caches, refusals, lost replies and restarts keeps the
invariants, and converges."""

import math
import os
from collections import Counter

import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    precondition,
    rule,
    run_state_machine_as_test,
)

from apis import names, snapshot
from apis.core import Phase
from apis.meta import find_condition
from controller.summary import standing
from controller.summary.observation import Observation
from controller.summary.verdict import judge
from strategies import gates, rolling
from strategies.progress import Progress
from tests.unit.controller.rollouts import model
from tests.unit.controller.rollouts.model import annotate, image_of, is_ready, pinned, revisions, view
from tests.unit.controller.rollouts.rig import KEY, Controller
from triggers import requests

HOOK = {"failurePolicy": "Abort", "execNewPod": {"command": ["migrate"]}}
CHECKS = [{"name": "errors", "query": "$revision", "max": 0.5, "intervalSeconds": 30}]
POLICIES = {
    "steps": {
        "steps": [{"percent": 20, "holdSeconds": 40}, {"percent": 50, "approval": True}],
        "checks": CHECKS,
    },
    "cutover": {
        "cutover": {
            "services": ["live"],
            "previewServices": ["preview"],
            "approval": True,
            "keepOldSeconds": 40,
        },
        "checks": CHECKS,
    },
}
WATCHES = [kind for kind in model.KINDS if kind not in ("rule", "configmap")]
SETTINGS = settings(
    max_examples=int(os.environ.get("STATE_MACHINE_EXAMPLES", 60)),
    stateful_step_count=60,
    suppress_health_check=list(HealthCheck),
    report_multiple_bugs=False,
)


class Rollouts(RuleBasedStateMachine):
    strategy = "Rolling"
    guard = None
    flags = {}

    @initialize(
        replicas=st.integers(1, 5),
        limits=st.sampled_from([("25%", "25%"), (0, 1), (2, 0), ("100%", "50%")]),
        hooks=st.sets(st.sampled_from(["pre", "mid", "post"])),
        period=st.integers(0, 1),
        past=st.sampled_from(["none", "one", "two", "two", "rollback", "rollback", "lost settings"]),
        gives_way=st.sampled_from([False, False, True]),
    )
    def set_up(self, replicas, limits, hooks, period, past, gives_way):
        self.cluster = cluster = model.Cluster()
        self.limits = limits
        params = {point: HOOK for point in hooks if point != "mid" or self.strategy == "Recreate"}
        if self.strategy == "Rolling":
            params |= {"maxSurge": limits[0], "maxUnavailable": limits[1], "updatePeriodSeconds": period}
        cluster.create("dc", model.config(replicas, self.strategy, **params))
        model.edit_container(cluster, envFrom=[{"configMapRef": {"name": "settings-0"}}])
        for name in ("live", "preview"):
            cluster.create("service", {"metadata": {"name": name}, "spec": {"selector": {"app": "web"}}})
        if self.guard:
            cluster.create("policy", {"metadata": {"name": "web"}, "spec": POLICIES[self.guard]})
        self.controller = Controller(cluster, **self.flags)
        self.controller.gives_way = gives_way
        self.changes, self.hook_runs, self.retries = 0, Counter(), Counter()
        self.counted_ahead = self.refused_a_rehearsal = False
        self.sizes, self.troubled = {replicas}, set()
        cluster.on_change = self.check
        self.prepare()
        if past != "none":
            self.a_release_goes_all_the_way("good")
        if past not in ("none", "one"):
            self.edit_template(settings=1)
            self.a_release_goes_all_the_way("flaky")
        if past == "lost settings":
            cluster.vanished = {"settings-0"}
        if past in ("rollback", "lost settings"):
            self.roll_back()

    def prepare(self):
        """For a subclass."""

    # Users.

    @rule(quality=st.sampled_from(["good", "good", "broken", "noisy", "missing", "flaky"]))
    def push(self, quality):
        model.push(self.cluster, quality)
        self.changes += 1

    @rule(settings=st.sampled_from([0, 0, 1]))
    def edit_template(self, settings):
        self.changes += 1
        sources = [{"configMapRef": {"name": f"settings-{settings}"}}]
        self.edit_container(env=[{"name": "CHANGE", "value": str(self.changes)}], envFrom=sources)

    @rule()
    def revert(self):
        """As an earlier manifest and its image would."""
        if good := [revision for revision in revisions(self.cluster) if revision.good]:
            template = snapshot.of(good[-1]).spec.template
            model.edit_spec(self.cluster, template=template)
            model.push(self.cluster, image=image_of({"spec": {"template": template}}))
            self.changes += 2

    @rule(valid=st.sampled_from([True, True, False]))
    def edit_an_unrelated_field(self, valid):
        model.edit_spec(self.cluster, minReadySeconds=0 if valid else -1)

    @rule()
    def replace_the_annotations(self):
        self.cluster.edit("dc", "web", lambda dc: dc["metadata"].pop("annotations", None))
        self.changes += 1

    @rule()
    def drop_replicas(self):
        self.cluster.edit("dc", "web", lambda dc: dc["spec"].pop("replicas", None))

    @rule(names=st.sets(st.sampled_from(["settings-0", "settings-1"])))
    def config_maps_vanish_or_return(self, names):
        self.cluster.vanished = names

    @rule(index=st.integers(0, 9))
    def set_a_pod_aside(self, index):
        if pods := [pod for pod in self.cluster["pod"].values() if model.owner_of(pod)]:
            self.cluster.set_aside(pods[index % len(pods)])
            self.report_at_once()

    @rule(placeholder=st.sampled_from(["org/app", " ", None]))
    def reapply_placeholder(self, placeholder):
        # A request is for the template as it stands, so only a blank can be told from the user's wish.
        config = self.config()
        awaited = requests.pending(config) or (requests.granted(config) and not self.latest_exists())
        self.edit_container(image=" " if awaited else placeholder)

    @rule(replicas=st.integers(0, 6))
    def scale(self, replicas):
        self.sizes.add(replicas)
        model.edit_spec(self.cluster, replicas=replicas)

    @rule(paused=st.sampled_from([True, False, False]))
    def pause(self, paused):
        model.edit_spec(self.cluster, paused=paused)

    @rule(latest=st.booleans())
    def request_rollout(self, latest):
        patch = requests.rollout_patch(self.config(), latest=latest)

        def merge(dc):
            dc["spec"] |= patch["spec"]
            for key in patch["metadata"].get("annotations", ()):
                del dc["metadata"]["annotations"][key]

        self.cluster.edit("dc", "web", merge)
        self.changes += 1

    @rule()
    def roll_back(self):
        if good := requests.last_good(self.config(), revisions(self.cluster)):
            patch = requests.rollback_patch(view(self.cluster, "dc"), self.config(), snapshot.of(good))
            self.cluster.patch("dc", "web", patch)
            self.changes += 1

    @rule()
    def cancel(self):
        for revision in revisions(self.cluster):
            if not revision.phase.terminal:
                annotate(self.cluster, revision.name, {names.CANCELLED: "true"})

    @rule()
    def retry(self):
        if self.latest_exists() and (latest := revisions(self.cluster)[-1]).phase is Phase.FAILED:
            annotate(self.cluster, latest.name, {names.PHASE: "New", names.CANCELLED: None})
            self.retries[latest.name] += 1

    @precondition(lambda self: self.guard)
    @rule()
    def promote(self):
        for revision in revisions(self.cluster):
            if revision.phase is Phase.RUNNING:
                annotate(
                    self.cluster, revision.name, {names.APPROVED: gates.approval_token(Progress.of(revision))}
                )

    @rule()
    def annotate_everything(self):
        """Moves every resourceVersion, so that writes from a cache conflict."""
        for kind in ("dc", "rc", "service", "policy"):
            for name, obj in list(self.cluster[kind].items()):
                touched = obj["metadata"].get("annotations", {}) | {
                    "touched": obj["metadata"]["resourceVersion"]
                }
                self.cluster.edit(kind, name, lambda obj, a=touched: obj["metadata"].update(annotations=a))

    @rule()
    def delete_finished_hook_pods(self):
        for name, pod in list(self.cluster["job"].items()):
            if pod["status"]["phase"] != "Running":
                self.cluster.delete("job", name)

    # Kubernetes.

    @rule(start=st.integers(0, 3), stop=st.booleans(), report=st.booleans())
    def kubernetes_works(self, start, stop, report):
        self.cluster.sync_rcs()
        self.cluster.start_pods(start)
        if stop:
            self.cluster.stop_pods()
        if report:
            self.cluster.sync_rcs()

    @rule(
        start=st.integers(1, 2), then=st.sampled_from(["cancel", "roll_back", "revert", "time_passes", None])
    )
    def pods_are_seen_before_their_rc_reports_them(self, start, then):
        self.cluster.sync_rcs()
        self.cluster.start_pods(start)
        self.controller_works_on_stale_caches(set(model.KINDS), None, 4)
        if then:
            getattr(self, then)(*[700] * (then == "time_passes"))
            self.controller_works_on_stale_caches(set(model.KINDS), None, 8)

    @rule(index=st.integers(0, 9))
    def a_pod_fails(self, index):
        if ready := [name for name, pod in self.cluster["pod"].items() if is_ready(pod)]:
            self.cluster.edit("pod", ready[index % len(ready)], lambda pod: pod["status"].pop("conditions"))
            self.report_at_once()

    @rule(count=st.sampled_from([1, 9, 9]))
    def new_pods_crash_late(self, count):
        for revision in [revision for revision in revisions(self.cluster) if revision.available][-1:]:
            for pod in list(filter(is_ready, self.cluster.pods_of(revision.name)))[:count]:
                self.cluster.crash(pod)
            self.report_at_once()

    def report_at_once(self):
        """No controller can act on a failure before it is reported."""
        before = {revision.name: revision.status.ready_replicas for revision in revisions(self.cluster)}
        self.cluster.sync_rcs()
        self.controller.catch_up("rc")
        if all(
            revision.status.ready_replicas >= before[revision.name] for revision in revisions(self.cluster)
        ):
            # Its RC had yet to count that pod, so only the pod watch can tell.
            self.controller.catch_up("pod")

    @rule(succeed=st.sampled_from([True, True, False]))
    def hooks_end(self, succeed):
        self.cluster.finish_jobs(succeed=succeed)

    @rule(seconds=st.sampled_from([1, 45, 45, 700]))
    def time_passes(self, seconds):
        self.cluster.now += seconds

    # The controller.

    @rule(kinds=st.sets(st.sampled_from(["dc", "rc", "job", "rehearsal", "service", "policy"]), max_size=1))
    def the_server_refuses_writes(self, kinds):
        self.controller.refused = kinds
        self.refused_a_rehearsal |= "rehearsal" in kinds

    @rule(part=st.sampled_from(["request", "reply"]))
    def the_network_drops_a_write(self, part):
        self.controller.lose = part

    @rule(
        fresh=st.sets(st.sampled_from(WATCHES)),
        events=st.sampled_from([None, None, 1, 3]),
        steps=st.integers(1, 8),
    )
    def controller_works_on_stale_caches(self, fresh, events, steps):
        for kind in sorted(fresh):
            self.controller.catch_up(kind, events)
        for _ in range(steps):
            self.controller.step()

    @rule(steps=st.integers(1, 8))
    def controller_restarts(self, steps):
        self.controller.restart()
        for _ in range(steps):
            self.controller.step()

    @rule(quality=st.sampled_from(["good", "flaky"]))
    def a_release_goes_all_the_way(self, quality):
        """Single steps seldom get that far, and rollbacks and probation start there."""
        self.push(quality)
        self.controller.refused = set()
        for _ in range(12):
            model.run_until_quiet(self.cluster, self.controller)
            if all(revision.phase.terminal for revision in revisions(self.cluster)):
                return
            self.promote()
            self.time_passes(45 if self.guard else 1)

    @rule()
    def a_rollout_runs_out_of_time(self):
        self.controller.refused = set()
        for seconds in (700, 0):
            model.run_until_quiet(self.cluster, self.controller)
            self.time_passes(seconds)

    @rule(rounds=st.integers(1, 4))
    def everything_works(self, rounds):
        self.controller.refused = set()
        for _ in range(rounds):
            self.controller.restart()
            self.controller.run()
            self.kubernetes_works(None, True, True)

    # Invariants, checked at every write.

    def check(self, kind, old, new):
        if kind in ("pod", "rehearsal") and is_failing(new):
            self.troubled.add(model.owner_of(new))
        if kind == "pod" and old is None:
            assert "@sha256:" in image_of(new), "a pod runs a placeholder"
        elif kind == "dc":
            assert new.get("status", {}).get("latestVersion", 0) <= self.changes, (
                "more revisions than changes"
            )
            assert new["spec"].get("replicas", min(self.sizes)) in self.sizes | self.unseen_size(), (
                "a size that nobody wrote"
            )
        elif kind == "job" and old is None:
            name, revision = new["metadata"]["name"], new["metadata"]["labels"][names.DEPLOYER_POD_FOR]
            self.hook_runs[name] += 1
            assert self.hook_runs[name] <= 1 + self.retries[revision], "a hook ran twice"
            if name.endswith("-mid"):
                self.assert_alone(revision)
        elif kind == "rc" and self.controller.writing:
            self.check_rc(old, new)
        elif kind == "service" and self.controller.writing and new["metadata"]["name"] == "live":
            self.check_switch(pinned(self.cluster, "live"))

    def check_rc(self, old, new):
        cluster, name = self.cluster, new["metadata"]["name"]
        assert sum(r.phase in (Phase.PENDING, Phase.RUNNING) for r in revisions(cluster)) <= 1, "two rollouts"
        believed = self.controller.caches["dc"].get(*KEY)
        desired = standing.outline(believed).replicas
        if desired is None:
            desired = believed.status.desired_replicas or 0
        before, after = old["spec"]["replicas"] if old else 0, new["spec"]["replicas"]
        floor, ceiling = self.bounds(desired)
        if after > before:
            assert sum(rc["spec"]["replicas"] for rc in cluster["rc"].values()) <= ceiling, (
                "above the ceiling"
            )
            if self.strategy == "Recreate" and not before:
                self.assert_alone(name)
            if names.REJECTED_BY in new["metadata"]["annotations"]:
                good = [revision.name for revision in revisions(cluster) if revision.good]
                assert not good or good[-1] in self.troubled, "a rejected revision grows"
        if (
            old
            and desired
            and cluster.available(old)
            and not sum(map(cluster.available, cluster["rc"].values()))
        ):
            self.check_outage(name, floor)
        if old and self.strategy == "Rolling" and cluster.available(new) < cluster.available(old):
            self.check_floor(old, new, floor)
        if new["metadata"]["annotations"][names.PHASE] == "Complete" and (
            not old or self.phase(old) != "Complete"
        ):
            assert cluster.available(new) >= desired, "Complete without its pods"
        if old and self.switched(new) and not self.switched(old):
            assert cluster.available(new) >= desired, "switched before the pods were up"

    def check_outage(self, name, floor):
        """Our write has taken the last available pod. Only the strategy can excuse that."""
        cluster, caches = self.cluster, self.controller.caches
        if not caches["rc"].get("shop", name).available:
            return
        others = [revision for revision in revisions(cluster) if revision.name != name]
        running = [revision for revision in others if not revision.phase.terminal]
        successors = running or [revision for revision in others if revision.good][-1:]
        successors += [revision for revision in others if names.STANDS_IN in revision.metadata.annotations]
        candidates = {revision.name for revision in successors or others}
        if self.strategy == "Recreate":
            assert any(map(self.may_start, candidates)), "an outage for pods that cannot start"
            return
        assert not floor, "an outage below the floor"
        failing = {pod.metadata.labels["deployment"] for pod in caches["pod"] if self.is_seen_failing(pod)}
        assert candidates - failing, "the last pod went for pods that were failing"

    def may_start(self, name):
        """A ConfigMap may vanish after the rehearsal, and a rehearsal that is refused proves nothing."""
        rehearsal = self.controller.caches["rehearsal"].get("shop", f"{name}-rehearsal")
        passed = rehearsal and rehearsal.finished
        return passed or self.refused_a_rehearsal or not self.cluster.obstacle(self.cluster["rc"][name])

    @staticmethod
    def is_seen_failing(pod):
        waiting = any(container.state.waiting for container in pod.status.container_statuses)
        return waiting and pod.metadata.controller_uid and not pod.terminating

    def unseen_size(self):
        """A DC that loses the field before the controller has ever seen it is like a new one without it."""
        return set() if view(self.cluster, "dc").status.desired_replicas else {0}

    def check_floor(self, old, new, floor):
        """A pod that has just become ready may go before its RC reports it, unless we have counted on it."""
        cluster = self.cluster

        def reported(rc):
            return min(cluster.available(rc), rc["status"].get("availableReplicas", 0))

        if reported(old) > cluster.available(new) or self.counted_ahead:
            serving = sum(map(cluster.available, cluster["rc"].values()))
            assert serving >= floor or not self.has_good_revision(), "below the floor"
            self.counted_ahead |= sum(map(reported, cluster["rc"].values())) < floor <= serving

    def check_switch(self, revision):
        target = view(self.cluster, "rc", revision)
        if target.phase is Phase.RUNNING:
            assert Progress.of(target).switched, "traffic moved before the switch"

    def assert_alone(self, revision):
        others = set(map(model.owner_of, self.cluster["pod"].values())) - {revision, None}
        assert not others, "Recreate overlaps"

    def bounds(self, desired):
        """Worked out apart from the code under test."""

        def share(limit):
            return limit if isinstance(limit, int) else desired * int(limit[:-1]) / 100

        surge, unavailable = math.ceil(share(self.limits[0])), math.floor(share(self.limits[1]))
        if self.strategy == "Recreate":
            return 0, desired
        ceiling = desired + (max(surge, desired) if self.guard == "cutover" else surge)
        return desired - (unavailable or int(not surge)), ceiling

    def teardown(self):
        """Left alone, everything converges on the newest image."""
        if not hasattr(self, "cluster"):
            return
        cluster, self.controller.refused = self.cluster, set()
        self.pause(False)
        self.edit_an_unrelated_field(valid=True)
        cluster.vanished = set()
        self.scale(max(1, self.config().spec.replicas))
        self.come_to_rest()
        image = model.push(cluster)
        self.changes += 1
        self.come_to_rest()
        *others, latest = revisions(cluster)
        config = self.config()
        assert latest.phase is Phase.COMPLETE, Progress.of(latest).failure
        assert image_of(cluster["rc"][latest.name]) == image
        assert [other.spec.replicas for other in others] == [0] * len(others)
        assert latest.available == config.status.available_replicas == config.spec.replicas
        assert config.status.observed_generation == config.metadata.generation
        assert (
            find_condition(config.status.conditions, "Progressing").reason
            == "NewReplicationControllerAvailable"
        )
        assert not any(pod["metadata"].get("finalizers") for pod in cluster["job"].values())
        assert not cluster["rehearsal"]
        assert pinned(cluster, "live") == (latest.name if self.guard == "cutover" else None)

    def come_to_rest(self):
        for _ in range(60):
            self.promote()
            wait = model.run_until_quiet(self.cluster, self.controller)
            self.assert_one_verdict()
            if all(revision.phase.terminal for revision in revisions(self.cluster)):
                return
            assert wait.until, "a rollout waits with no deadline"
            self.cluster.now += 1 if not wait.message else 45
        raise AssertionError(f"a rollout never ends: {wait}")

    def assert_one_verdict(self):
        """What `status` works out from the RCs is what `doctor` and the metrics read in the status."""
        stored = view(self.cluster, "dc")
        judged, published = judge(Observation(stored, tuple(revisions(self.cluster)))), standing.of(stored)
        assert (judged.label(paused=False), judged.cause) == (published.label(paused=False), published.cause)

    def config(self):
        """As it would be without the invalid field."""
        stored = self.cluster["dc"]["web"]
        return snapshot.read_config(
            model.decoded("dc", stored | {"spec": stored["spec"] | {"minReadySeconds": 0}})
        )

    def edit_container(self, **fields):
        model.edit_container(self.cluster, **fields)

    def latest_exists(self):
        return f"web-{self.config().status.latest_version}" in self.cluster["rc"]

    def has_good_revision(self):
        return any(revision.phase is Phase.COMPLETE for revision in revisions(self.cluster))

    @staticmethod
    def switched(rc):
        return '"switched":true' in rc["metadata"]["annotations"].get(names.PROGRESS, "")

    @staticmethod
    def phase(rc):
        return rc["metadata"]["annotations"][names.PHASE]


def is_failing(pod):
    return any("waiting" in container["state"] for container in pod["status"].get("containerStatuses", ()))


def machine(strategy, guard=None):
    return type("Machine", (Rollouts,), {"strategy": strategy, "guard": guard})


@pytest.mark.parametrize(
    ("strategy", "guard"),
    [("Rolling", None), ("Recreate", None), ("Rolling", "steps"), ("Rolling", "cutover")],
)
def test_the_invariants_hold_and_everything_converges(strategy, guard):
    run_state_machine_as_test(machine(strategy, guard), settings=SETTINGS)


def no_floor(desired, *args, careful=rolling.limits):
    return rolling.Limits(desired, 0, careful(desired, *args).ceiling)


def newest_complete(revisions):
    return next((revision for revision in reversed(revisions) if revision.phase is Phase.COMPLETE), None)


MISTAKES = {
    "below the floor": ("Rolling", "strategies.rolling.limits", no_floor),
    "a rejected revision grows": ("Rolling", "strategies.scene.active_of", newest_complete),
    "an outage for pods that cannot start": ("Recreate", "strategies.rehearsal.run", lambda *_: None),
}


@pytest.mark.parametrize("complaint", MISTAKES)
def test_a_mistake_is_caught(monkeypatch, complaint):
    strategy, name, mistake = MISTAKES[complaint]
    monkeypatch.setattr(name, mistake)
    with pytest.raises(AssertionError, match=complaint):
        run_state_machine_as_test(machine(strategy), settings=settings(SETTINGS, phases=["generate"]))
