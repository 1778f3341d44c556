"""ReleaseRules and tracked configuration in the reconciler: chosen cases, and then any interleaving."""

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import initialize, rule, run_state_machine_as_test

from apis import names, releaserule, snapshot
from apis.meta import find_condition, format_time, parse_time
from controller.summary import holds
from strategies.progress import Progress
from tests.unit.controller.rollouts import model, rig, test_reconciler
from tests.unit.controller.rollouts.model import content, image_of, progressing, put, revisions, view
from tests.unit.keys import public_key
from triggers import closures, eligibility, requests, shortnames, tracking

FREEZE = {"windows": [{"kind": "deny"}]}
SOFT_FREEZE = {"windows": [{"kind": "deny", "allowManual": True}]}
AGE = {"minImageAgeSeconds": 100}
SIGNED = {"publicKeys": [public_key()]}
INVALID = {"windows": [{"kind": "deny", "schedul": "0 0 * * *"}]}
HOURLY = {"windows": [{"kind": "deny", "schedule": "*/10 * * * *", "duration": "5m"}]}


class Scene:
    """`web-1` is complete, under a rule with that spec."""

    def __init__(self, spec, **options):
        self.cluster, self.controller = rig.deployed(**options)
        self.first = self.image()
        put(self.cluster, "rule", "rule", spec=spec)

    def push(self, quality="good", history=20):
        return model.push(self.cluster, quality, history=history)

    def run(self, seconds=0):
        self.cluster.now += seconds
        return model.run_until_quiet(self.cluster, self.controller)

    def request(self, *, latest):
        model.edit_spec(
            self.cluster, rolloutRequest=requests.request_body(view(self.cluster, "dc"), latest=latest)
        )

    def image(self):
        return image_of(self.cluster["dc"]["web"])

    def deployed(self):
        return [image_of(self.cluster["rc"][revision.name]) for revision in revisions(self.cluster)]

    def holds(self):
        return [(hold.reason, hold.image) for hold in view(self.cluster, "dc").status.release_holds]


@pytest.mark.parametrize("spec", [AGE, SIGNED], ids=["age", "signature"])
@pytest.mark.parametrize("way", ["config change", "again", "placeholder", "its digest"])
def test_a_held_image_gets_in_by_no_other_way(spec, way):
    scene = Scene(spec)
    held = scene.push()
    if way == "again":
        scene.request(latest=False)
    else:
        image = {"placeholder": "registry.example/shop/web:latest", "its digest": held}.get(way, scene.first)
        model.edit_container(scene.cluster, image=image, env=[{"name": "A", "value": "1"}])
    scene.run()
    assert scene.deployed() == [scene.first] * 2
    assert [image for _, image in scene.holds()] == [held]


@pytest.mark.parametrize("automatic", [True, False])
def test_a_rollout_that_asks_for_a_held_image_waits_for_it(automatic):
    scene = Scene(SIGNED, automatic=True)
    scene.cluster.edit(
        "dc", "web", lambda dc: dc["spec"]["triggers"][1]["imageChangeParams"].update(automatic=automatic)
    )
    held = scene.push()
    scene.request(latest=True)
    scene.run()
    assert (scene.deployed(), progressing(scene.cluster).reason) == ([scene.first], "ReleaseHeld")
    scene.cluster.signed.add(held)
    scene.run()
    assert (scene.deployed(), scene.holds()) == ([scene.first, held], [])


def test_an_opening_starts_one_rollout_of_the_newest_state():
    scene = Scene({"windows": [{"kind": "deny", "until": format_time(model.Cluster().now + 500)}]})
    for change in "12":
        newest = scene.push()
        model.edit_container(scene.cluster, env=[{"name": "A", "value": change}])
        wait = scene.run(10)
    assert (scene.image(), scene.deployed()) == (scene.first, [scene.first])
    assert wait.until == model.Cluster().now + 500
    assert find_condition(view(scene.cluster, "dc").status.conditions, "Reconciling").reason == "ReleaseHeld"
    scene.run(480)
    assert scene.deployed() == [scene.first, newest]
    assert scene.cluster["rc"]["web-2"]["spec"]["template"]["spec"]["containers"][0]["env"][0]["value"] == "2"


@pytest.mark.parametrize("spec", [FREEZE, INVALID, SIGNED, AGE])
def test_no_rule_holds_a_rollback_or_a_scale_and_the_rejected_image_stays_out(spec):
    scene = Scene({})
    scene.push()
    scene.run()
    put(scene.cluster, "rule", "rule", spec=spec)
    model.roll_back(scene.cluster)
    model.edit_spec(scene.cluster, replicas=5)
    scene.run()
    assert model.state(scene.cluster)[-1] == ("Complete", 5)
    scene.push()
    scene.run()
    assert requests.rejected_images(view(scene.cluster, "dc").metadata)
    assert scene.deployed()[2:] == [scene.first]


@pytest.mark.parametrize(
    ("spec", "latest", "images"),
    [(FREEZE, True, []), (SOFT_FREEZE, True, ["new"]), (SOFT_FREEZE, False, ["old"])],
)
def test_only_a_window_that_allows_it_lets_a_person_roll_out(spec, latest, images):
    scene = Scene(spec)
    by_name = {"old": scene.first, "new": scene.push()}
    scene.request(latest=latest)
    scene.run()
    assert scene.deployed()[1:] == [by_name[name] for name in images]


@pytest.mark.parametrize("spec", [FREEZE, SIGNED, AGE])
def test_pointing_the_tag_back_during_a_rollout_cancels_it_under_any_rule(spec):
    scene = Scene({})
    broken = scene.push("broken")
    scene.run()
    put(scene.cluster, "rule", "rule", spec=spec)
    model.push(scene.cluster, image=scene.first)
    scene.run()
    assert scene.deployed() == [scene.first, broken, scene.first]
    assert model.state(scene.cluster)[1:] == [("Failed", 0), ("Complete", 3)]


def test_putting_the_previous_release_back_is_a_rollback_but_the_one_before_is_not():
    scene = Scene({})
    second = scene.push()
    scene.run()
    third = scene.push()
    scene.run()
    put(scene.cluster, "rule", "rule", spec=FREEZE | SIGNED)
    for image in (scene.first, second):
        model.push(scene.cluster, image=image, history=20)
        scene.run()
    assert scene.deployed() == [scene.first, second, third, second]


@pytest.mark.parametrize("limit", [3, 0])
def test_an_image_that_was_rolled_back_never_stands_in_for_its_held_fix(limit):
    scene = Scene(SIGNED)
    scene.cluster.signed.add(scene.push())
    scene.run()
    model.roll_back(scene.cluster)
    scene.run()
    model.edit_spec(scene.cluster, revisionHistoryLimit=limit)
    scene.run(100)
    scene.push()
    scene.cluster.edit("dc", "web", lambda dc: dc["metadata"].pop("annotations"))
    scene.request(latest=True)
    scene.run()
    assert (scene.image(), view(scene.cluster, "dc").status.latest_version) == (scene.first, 3)
    assert "--again" in progressing(scene.cluster).message


def test_a_held_digest_that_is_written_past_a_manual_trigger_waits():
    scene = Scene(SIGNED)
    scene.cluster.edit(
        "dc", "web", lambda dc: dc["spec"]["triggers"][1]["imageChangeParams"].update(automatic=False)
    )
    model.edit_container(scene.cluster, image=(held := scene.push()))
    scene.run()
    assert (scene.deployed(), progressing(scene.cluster).reason) == ([scene.first], "ReleaseHeld")
    scene.cluster.signed.add(held)
    scene.run()
    assert scene.deployed() == [scene.first, held]


def test_a_freeze_holds_a_retry():
    scene = Scene({}, timeoutSeconds=10)
    scene.push("broken")
    scene.run()
    scene.run(20)
    put(scene.cluster, "rule", "rule", spec=FREEZE)
    model.annotate(scene.cluster, "web-2", {names.PHASE: "New"})
    scene.run()
    assert model.state(scene.cluster) == [("Complete", 3), ("Failed", 0)]
    assert "freezes rollouts" in Progress.of(revisions(scene.cluster)[-1]).failure


def test_an_image_that_went_in_before_the_rule_but_never_rolled_out_comes_out_again():
    scene = Scene({})
    model.edit_spec(scene.cluster, paused=True)
    unsigned = scene.push()
    scene.run()
    assert scene.image() == unsigned
    put(scene.cluster, "rule", "rule", spec=SIGNED)
    model.edit_spec(scene.cluster, paused=False)
    scene.run()
    assert (scene.image(), scene.deployed()) == (scene.first, [scene.first])


def test_a_new_rule_never_takes_an_image_away():
    scene = Scene({})
    scene.cluster.signed.add(scene.first)
    young = scene.push()
    scene.run()
    put(scene.cluster, "rule", "rule", spec=AGE | SIGNED)
    scene.run()
    assert (scene.deployed(), scene.holds()) == ([scene.first, young], [])


@pytest.mark.parametrize("history", [20, 2, 1])
def test_a_tag_that_is_pushed_more_often_than_the_minimum_age_still_deploys(history):
    scene = Scene(AGE, replicas=1)
    pushed_at, ages = {}, []
    for _ in range(24):
        pushed_at[scene.push(history=history)] = scene.cluster.now
        scene.run()
        before = scene.image()
        scene.run(15)
        ages += [scene.cluster.now - pushed_at[scene.image()]] if scene.image() != before else []
    assert len(ages) >= 3 and all(100 <= age < 115 for age in ages)


def test_a_due_rollout_waits_for_a_signature_that_is_being_checked():
    scene = Scene(SIGNED)
    scene.cluster.signed |= {scene.push(), newest := scene.push()}
    model.edit_container(scene.cluster, env=[{"name": "A", "value": "1"}])
    scene.controller.registry_answers = False
    scene.run()
    assert scene.deployed() == [scene.first]
    scene.controller.registry_answers = True
    scene.run()
    assert scene.deployed() == [scene.first, newest]


def test_a_short_name_keeps_its_image_while_the_tags_newest_is_held():
    cluster = model.Cluster()
    cluster.create("dc", model.config())
    model.edit_spec(cluster, triggers=[{"type": "ConfigChange"}])
    model.edit_container(cluster, image="web")
    first = model.push(cluster)
    put(cluster, "stream", "web", spec={"lookupPolicy": {"local": True}})
    controller = rig.Controller(cluster)
    model.run_until_quiet(cluster, controller)
    put(cluster, "rule", "rule", spec=SIGNED)
    model.push(cluster, history=5)
    model.edit_container(cluster, name="renamed")
    model.run_until_quiet(cluster, controller)
    assert [image_of(rc) for rc in cluster["rc"].values()] == [first, first]
    assert not holds.waiting(view(cluster, "dc").status)


def test_a_config_under_no_rule_makes_the_same_requests_as_ever():
    def requests_of(**flags):
        cluster, controller = rig.deployed(flags)
        if flags:
            put(cluster, "rule", "other", spec=FREEZE | {"selector": {"matchLabels": {"tier": "prod"}}})
        model.push(cluster)
        model.run_until_quiet(cluster, controller)
        return controller.requests

    assert requests_of(track_config=True) == requests_of()


RULES = [SIGNED, AGE, AGE | SIGNED, HOURLY, SOFT_FREEZE, FREEZE, INVALID]


class Releases(test_reconciler.Rollouts):
    flags = {"track_config": True}

    @initialize(
        spec=st.sampled_from(RULES),
        past=st.sampled_from(["none", "one", "two", "rollback"]),
        hook=st.booleans(),
    )
    def set_up(self, spec, past, hook):
        super().set_up(2, ("25%", "25%"), {"pre"} if hook else set(), 0, past, gives_way=False)
        self.set_rule(spec)
        self.controller.catch_up("rule")

    def prepare(self):
        self.granted, self.written = set(), []
        self.cluster.create("policy", {"metadata": {"name": "web"}, "spec": {"trackConfig": True}})
        for name in ("settings-0", "settings-1"):
            self.edit_config(name, "a")

    @rule(quality=st.sampled_from(["good", "good", "broken", "flaky"]))
    def push(self, quality):
        model.push(self.cluster, quality, history=3)
        self.changes += 1

    @rule(index=st.integers(0, 2))
    def sign(self, index):
        self.cluster.signed |= {item["dockerImageReference"] for item in self.history()[index : index + 1]}

    @rule(spec=st.sampled_from([*RULES, None]))
    def set_rule(self, spec):
        put(self.cluster, "rule", "rule", spec=spec) if spec else self.cluster.delete("rule", "rule")

    @rule(answers=st.booleans())
    def the_registry_stalls_or_recovers(self, answers):
        self.controller.registry_answers = answers

    @rule(name=st.sampled_from(["settings-0", "settings-1"]), value=st.sampled_from("abc"))
    def edit_config(self, name, value):
        self.written.append({"key": value})
        put(self.cluster, "configmap", name, data={"key": value})
        self.changes += 1

    @rule(name=st.sampled_from(["settings-0", "settings-1"]))
    def config_maps_vanish_or_return(self, name):
        self.cluster.delete("configmap", name)

    @rule()
    def revert(self):
        if good := [revision for revision in revisions(self.cluster) if revision.good]:
            template = shortnames.as_written(snapshot.of(good[-1]))
            model.edit_spec(self.cluster, template=template)
            model.push(self.cluster, image=image_of({"spec": {"template": template}}), history=3)
            self.changes += 2

    @rule(kinds=st.sets(st.sampled_from(["rule", "configmap"])), events=st.sampled_from([None, 1]))
    def their_watches_catch_up(self, kinds, events):
        for kind in sorted(kinds):
            self.controller.catch_up(kind, events)

    @rule()
    def garbage_is_collected(self):
        self.cluster.collect_garbage()

    @rule()
    def copies_are_refused(self):
        self.controller.refused = {"configmap"}

    @rule(quality=st.sampled_from(["good", "flaky"]))
    def a_release_goes_all_the_way(self, quality):
        self.push(quality)
        self.controller.refused = set()
        self.come_to_rest(strictly=False)

    @rule()
    def a_signed_release_ripens(self):
        self.push("good")
        self.sign(0)
        for seconds in (100, 0):
            self.come_to_rest(strictly=False)
            self.time_passes(seconds)

    @rule(value=st.sampled_from("abc"))
    def an_edit_goes_all_the_way(self, value):
        for name in ("settings-0", "settings-1"):
            self.edit_config(name, value)
        self.controller.refused = set()
        self.come_to_rest(strictly=False)

    def check(self, kind, old, new):
        super().check(kind, old, new)
        if kind == "dc" and self.controller.writing:
            self.check_config(old, new)
        elif kind == "rc" and old is None:
            assert all(entry.copy in self.cluster["configmap"] for entry in self.entries(new)), "no copy"
        elif kind == "configmap" and names.COPY_FOR in new["metadata"].get("labels", {}):
            assert new["data"] in self.written and new["immutable"]
            if new["metadata"]["name"] not in self.cluster["configmap"]:
                used = {entry.copy for rc in self.cluster["rc"].values() for entry in self.entries(rc)}
                assert new["metadata"]["name"] not in used, "a copy went before its RC"

    def check_config(self, old, new):
        """By the rules that the controller knows of."""
        rules = tuple(releaserule.read(stored, "home") for stored in self.controller.caches["rule"])
        image, config = image_of(new), model.decoded("dc", new)
        version = config.status.latest_version
        starts = version > model.decoded("dc", old).status.latest_version
        if (starts or image != image_of(old)) and image not in self.granted:
            for one in rules:
                assert not one.keys or image in self.cluster.signed, "an unsigned image got in"
                assert self.cluster.now >= self.first_seen(image) + one.min_age_seconds, (
                    "a young image got in"
                )
        if starts and (closed := closures.closure(rules, self.cluster.now).hold):
            asked = closed.allow_manual and requests.granted(snapshot.read_config(config))
            assert asked or image in self.granted, "a rollout began in a closed window"
            request = new["spec"].get("rolloutRequest", {})
            ran = [shortnames.as_written(snapshot.of(revision)) for revision in revisions(self.cluster)]
            goes_back = request.get("version") == version or self.config().spec.template in ran
            assert asked or goes_back, "a rollout began in a closed window"
        if starts:
            self.granted.add(image)

    def first_seen(self, image):
        items = (
            item
            for stream, _ in self.cluster.events["stream"]
            for item in stream["status"]["tags"][0]["items"]
        )
        return min(parse_time(item["created"]) for item in items if item["dockerImageReference"] == image)

    def history(self):
        return self.cluster["stream"]["web"]["status"]["tags"][0]["items"] if self.cluster["stream"] else []

    @staticmethod
    def entries(rc):
        return tracking.entries_of(model.decoded("rc", rc)).values()

    def come_to_rest(self, strictly=True):
        """`run_until_quiet` restarts the controller, which forgets since when a rollout has been due."""
        for _ in range(30 if strictly else 6):
            wait = model.run_until_quiet(self.cluster, self.controller)
            if wait.gathering:
                self.cluster.now = wait.until
                self.controller.run()
            elif all(revision.phase.terminal for revision in revisions(self.cluster)):
                return
            else:
                self.cluster.now += 45
        assert not strictly, f"a rollout never ends: {wait}"

    def teardown(self):
        if not hasattr(self, "cluster"):
            return
        self.set_rule(None)
        for name in ("settings-0", "settings-1"):
            self.edit_config(name, "last")
        super().teardown()
        assert content(self.cluster, revisions(self.cluster)[-1].name) == {"key": "last"}
        needed = {
            c
            for rc in self.cluster["rc"].values()
            for e in self.entries(rc)
            for c in (e.copy, e.restored, *e.rejected)
        }
        assert self.cluster["configmap"].keys() - needed == {"settings-0", "settings-1"}, (
            "a copy is left over"
        )
        assert not view(self.cluster, "dc").status.release_holds


SETTINGS = settings(test_reconciler.SETTINGS, max_examples=test_reconciler.SETTINGS.max_examples // 2)


@pytest.mark.parametrize("strategy", ["Rolling", "Recreate"])
def test_rules_and_copies_hold_in_any_interleaving(strategy):
    run_state_machine_as_test(type("Machine", (Releases,), {"strategy": strategy}), settings=SETTINGS)


MISTAKES = {
    "an unsigned image got in": (eligibility._Line, "_fault", lambda *_: None),
    "a copy went before its RC": (
        "controller.rollouts.copies.jobpods.owner_reference",
        lambda _: {"uid": "gone"},
    ),
}


@pytest.mark.parametrize("complaint", MISTAKES)
def test_a_mistake_is_caught(monkeypatch, complaint):
    monkeypatch.setattr(*MISTAKES[complaint])
    with pytest.raises(AssertionError, match=complaint):
        run_state_machine_as_test(Releases, settings=settings(SETTINGS, phases=["generate"]))
