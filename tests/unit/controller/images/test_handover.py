from controller.images.handover import has_unaware_follower
from tests.unit.steps import lines_run
from tests.unit.triggers.test_imports import build, chain


def test_case_70_the_scan_is_linear_though_every_alias_of_a_chain_is_followed():
    def cost(count):
        stream = build(*chain(count, "handover"))
        followed = {tag.name for tag in stream.spec.tags}
        return lines_run(lambda: has_unaware_follower(stream, followed, []))

    assert cost(2000) <= 12 * cost(200)
