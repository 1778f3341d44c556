import json

import msgspec
import pytest
from msgspec.structs import replace

from apis.deploymentconfig import StoredConfig
from controller.images.handover import HEAD_START_SECONDS, Handover, has_unaware_follower
from tests.unit.steps import lines_run
from tests.unit.triggers.test_evaluator import A, config
from tests.unit.triggers.test_imports import OUTSIDE, World, build, chain, tag


def test_case_70_the_scan_is_linear_though_every_alias_of_a_chain_is_followed():
    def cost(count):
        stream = build(*chain(count, "handover"))
        followed = {tag.name for tag in stream.spec.tags}
        return lines_run(lambda: has_unaware_follower(stream, followed, []))

    assert cost(2000) <= 12 * cost(200)


@pytest.mark.parametrize(
    ("follower", "is_held"),
    [({}, True), ({"version": 0}, False), ({"automatic": False}, False), ({"triggers": "config"}, False)],
    ids=["a DC with a verdict", "before the first rollout", "a manual trigger", "no follower"],
)
def test_a_stream_is_ready_a_while_after_its_tag_has_moved(follower, is_held):
    world = World(tag("latest", f"{OUTSIDE}:1"))
    world.registry = {f"{OUTSIDE}:1": 1, f"{OUTSIDE}:2": 2}
    world.poll()
    world.write(tag("latest", f"{OUTSIDE}:2"))
    before = world.stream
    world.poll()
    imported, handover = world.stream.status, Handover()
    obj = json.loads(msgspec.json.encode(config(A, **follower)))
    obj["spec"]["selector"] = labels = {"app": "web"}
    obj["spec"]["template"]["metadata"] = {"labels": labels}
    configs = [msgspec.json.decode(json.dumps(obj), type=StoredConfig)]

    first = handover.paced(before, imported, ["latest"], configs, 100)
    assert (first.tags, first.observed_generation) == (imported.tags, 1 if is_held else 2)
    written = replace(before, status=first)
    assert handover.paced(written, imported, ["latest"], configs, 101) == first
    assert handover.paced(written, imported, ["latest"], configs, 100 + HEAD_START_SECONDS) == imported
    assert not handover.ready_at
