"""Short names in a DC, through the real planner on the model cluster."""

import pytest

from apis import reasons, snapshot, strategic_merge
from apis.core import Phase
from apis.deploymentconfig import images
from controller.summary import report
from controller.summary.observation import Observation
from tests.unit.controller.rollouts import model
from tests.unit.controller.rollouts.model import revisions, run_until_quiet, view
from tests.unit.controller.rollouts.rig import Controller
from triggers import lookup, requests, shortnames

NAME = model.TAG.name


def set_local(cluster, local=True, **spec):
    if "web" not in cluster["stream"]:
        cluster.create("stream", {"metadata": {"name": "web"}})
    cluster.edit(
        "stream", "web", lambda stream: stream.update(spec={"lookupPolicy": {"local": local}, **spec})
    )


def create(cluster, *, annotated=False, **options):
    config = model.config(replicas=1, **options)
    config["spec"]["triggers"] = [{"type": "ConfigChange"}]
    config["spec"]["template"]["spec"]["containers"][0]["image"] = NAME
    if annotated:
        config["metadata"]["annotations"] = {shortnames.ANNOTATION: "*"}
    cluster.create("dc", config)
    return Controller(cluster)


def running(**options):
    cluster = model.Cluster()
    image = model.push(cluster)
    set_local(cluster)
    controller = create(cluster, **options)
    run_until_quiet(cluster, controller)
    return cluster, controller, image


def running_as_written():
    cluster = model.Cluster()
    controller = create(cluster)
    controller.run()
    cluster.now += 2
    controller.run()
    run_until_quiet(cluster, controller)
    return cluster, controller


def ran(cluster):
    return [model.image_of(cluster["rc"][revision.name]) for revision in revisions(cluster)]


def edit(cluster, value="1"):
    model.edit_container(cluster, env=[{"name": "A", "value": value}])


def request(cluster, *, latest):
    patch = requests.rollout_patch(view(cluster, "dc"), latest=latest)
    cluster.edit("dc", "web", lambda dc: dc.update(strategic_merge.merge_patch(dc, patch)))


def warnings(controller):
    return [message for reason, message in controller.events if reason == "ImageNotResolved"]


def test_the_revision_has_the_image_and_the_config_keeps_the_name():
    cluster, controller, image = running()
    assert ran(cluster) == [image]
    assert images(snapshot.template_of(revisions(cluster)[0])) == {"app": image}
    assert model.image_of(cluster["dc"]["web"]) == NAME
    assert not warnings(controller)


@pytest.mark.parametrize(
    ("act", "takes"),
    [
        pytest.param(lambda cluster: None, [], id="a push alone starts nothing"),
        pytest.param(edit, ["new"], id="an edit looks the name up again"),
        pytest.param(lambda cluster: request(cluster, latest=True), ["new"], id="so does a manual rollout"),
        pytest.param(lambda cluster: request(cluster, latest=False), ["old"], id="--again does not"),
        pytest.param(lambda cluster: set_local(cluster, False), [], id="turning it off starts nothing"),
        pytest.param(lambda c: (c.delete("stream", "web"), edit(c)), ["old"], id="a deleted stream"),
    ],
)
def test_after_a_push(act, takes):
    cluster, controller, old = running()
    known = {"old": old, "new": model.push(cluster)}
    act(cluster)
    run_until_quiet(cluster, controller)
    assert ran(cluster) == [old, *(known[which] for which in takes)]


def test_a_stale_cache_gives_no_earlier_image():
    cluster, controller, old = running()
    new = model.push(cluster)
    edit(cluster)
    controller.catch_up("dc")
    controller.run()
    assert ran(cluster) == [old, new]


def test_a_push_in_the_middle_changes_no_pod_of_the_rollout():
    hook = {"failurePolicy": "Abort", "execNewPod": {"command": ["migrate"]}}
    cluster, controller, _ = running(strategy="Recreate", pre=hook, mid=hook)
    image = model.push(cluster)
    edit(cluster)
    run_until_quiet(cluster, controller, jobs=False)
    model.push(cluster)
    run_until_quiet(cluster, controller)
    hooks = [pod for pod, _ in cluster.events["job"] if pod["metadata"]["name"].startswith("web-2-")]
    assert {(pod["metadata"]["name"], pod["spec"]["containers"][0]["image"]) for pod in hooks} == {
        ("web-2-hook-pre", image),
        ("web-2-hook-mid", image),
    }
    assert ran(cluster)[1:] == [image]


def test_a_rollback_returns_to_the_image_and_an_edit_does_not_undo_it():
    cluster, controller, good = running()
    bad = model.push(cluster)
    request(cluster, latest=True)
    run_until_quiet(cluster, controller)
    model.roll_back(cluster)
    run_until_quiet(cluster, controller)
    assert (model.image_of(cluster["dc"]["web"]), revisions(cluster)[1].rejected) == (NAME, True)
    edit(cluster)
    run_until_quiet(cluster, controller)
    assert "was rolled back" in warnings(controller)[0]
    fixed = model.push(cluster)
    edit(cluster, "2")
    run_until_quiet(cluster, controller)
    assert ran(cluster)[-4:] == [bad, good, good, fixed]


def test_the_manifest_does_not_undo_an_oc_rollout_undo():
    cluster, controller, good = running()
    bad = model.push(cluster)
    request(cluster, latest=True)
    run_until_quiet(cluster, controller)
    model.edit_container(cluster, image=good, imagePullPolicy="Always")
    request(cluster, latest=False)
    run_until_quiet(cluster, controller)
    model.edit_container(cluster, image=NAME)
    run_until_quiet(cluster, controller)
    assert ran(cluster) == [good, bad, good]


def test_taking_an_edit_back_returns_to_the_good_image():
    cluster, controller, good = running(updatePeriodSeconds=0)
    new = model.push(cluster)
    edit(cluster)
    controller.restart()
    controller.run()
    model.edit_container(cluster, env=[])
    run_until_quiet(cluster, controller)
    assert ran(cluster) == [good, new, good]


def test_what_runs_as_written_stays_until_its_next_rollout_and_status_says_so():
    cluster, controller = running_as_written()
    image = model.push(cluster)
    set_local(cluster)
    run_until_quiet(cluster, controller)
    assert ran(cluster) == [NAME]
    seen = Observation(
        view(cluster, "dc"), tuple(revisions(cluster)), streams={"web": view(cluster, "stream")}
    )
    assert "from a public registry" in report.of(seen, cluster.now).warnings[0]
    edit(cluster)
    run_until_quiet(cluster, controller)
    model.roll_back(cluster)
    run_until_quiet(cluster, controller)
    assert ran(cluster) == [NAME, image, NAME]


def test_a_public_name_that_has_run_is_not_waited_for_again():
    cluster, controller = running_as_written()
    model.edit_container(cluster, image="web:2")
    run_until_quiet(cluster, controller)
    assert (ran(cluster), warnings(controller)) == ([NAME, "web:2"], [])


def test_a_config_that_comes_before_its_stream_waits_for_it_and_for_the_image():
    cluster = model.Cluster()
    controller = create(cluster)
    assert controller.run().until == cluster.now + 2
    set_local(cluster)
    cluster.now += 60
    run_until_quiet(cluster, controller)
    assert (ran(cluster), model.progressing(cluster).reason) == ([], reasons.WAITING_FOR_IMAGE)
    assert len(warnings(controller)) == 1 and "the tag has no image yet" in warnings(controller)[0]
    image = model.push(cluster)
    run_until_quiet(cluster, controller)
    assert (ran(cluster), revisions(cluster)[0].phase) == ([image], Phase.COMPLETE)


def test_the_annotation_needs_no_policy():
    cluster = model.Cluster()
    image = model.push(cluster)
    run_until_quiet(cluster, create(cluster, annotated=True))
    assert ran(cluster) == [image]


def test_the_annotation_without_a_stream_waits_longer_and_then_warns():
    cluster = model.Cluster()
    controller = create(cluster, annotated=True)
    assert controller.run().until == cluster.now + 10
    cluster.now += 10
    controller.run()
    assert ran(cluster) == [NAME]
    assert "there is no ImageStream web" in warnings(controller)[0]


@pytest.mark.parametrize(
    ("before", "after", "warns"),
    [
        (None, True, True),
        (False, True, True),
        (True, True, False),
        (True, False, False),
        (None, "yes", False),
    ],
)
def test_only_turning_the_policy_on_is_worth_a_warning(before, after, warns):
    old, new = (
        {"metadata": {"name": "web"}, "spec": {"lookupPolicy": {"local": on}}} for on in (before, after)
    )
    assert ("image name web" in lookup.stream_warning(new, None if before is None else old)) is warns
