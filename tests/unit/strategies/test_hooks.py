"""`tagImages`, and a hook pod whose name is taken."""

import pytest

from apis.core import Phase
from tests.unit.controller.rollouts import model
from tests.unit.controller.rollouts.rig import deployed

TAG = {"failurePolicy": "Abort", "tagImages": [{"to": {"kind": "ImageStreamTag", "name": "live:now"}}]}
RUN = {"failurePolicy": "Abort", "execNewPod": {"command": ["migrate"]}}


@pytest.mark.parametrize("lose", ["", "reply", "request"])
def test_tagging_is_a_write_that_lands_once(lose):
    cluster, controller = deployed(post=TAG)
    image = model.push(cluster)
    serve = controller.serve

    def losing(method, path, *rest):
        nonlocal lose
        if method == "PATCH" and path.endswith("/live"):
            controller.lose, lose = lose, ""
        return serve(method, path, *rest)

    controller.serve = losing
    model.run_until_quiet(cluster, controller)
    live = cluster["stream"]["live"]
    assert (live["spec"]["tags"][0]["from"]["name"], live["metadata"]["generation"]) == (image, 2)
    assert model.revisions(cluster)[-1].phase is Phase.COMPLETE


def test_a_refused_tag_fails_the_hook():
    cluster, controller = deployed(post=TAG)
    controller.refused = {"stream"}
    model.push(cluster)
    model.run_until_quiet(cluster, controller)
    rollout = model.view(cluster, "dc").status.rollout
    assert (rollout.cause, rollout.message) == (
        "hook",
        "the post hook failed: cannot tag shop/live:now: denied",
    )


def test_a_pod_that_no_watch_reports_is_named_when_it_has_the_hooks_name():
    cluster, controller = deployed(pre=RUN)
    stranger = {"name": "web-2-hook-pre", "labels": {"deployment": "other"}}
    cluster.create("pod", {"metadata": stranger, "spec": {"containers": [{"image": "x"}]}})
    model.push(cluster)
    model.run_until_quiet(cluster, controller)
    rollout = model.view(cluster, "dc").status.rollout
    assert (rollout.stuck, rollout.cause) == (True, "refused")
    assert rollout.message.endswith("an unrelated pod is named web-2-hook-pre; delete it")
