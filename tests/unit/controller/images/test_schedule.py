import asyncio
from functools import partial

from msgspec.structs import replace

from apis.imagestream import StatusTag, StreamStatus, TagItem
from controller.images.agenda import Agenda
from controller.images.schedule import MAX_PROBES, STARTS_PER_PASS, Schedule, Starter
from tests.unit.triggers.test_imports import OWN, POLICY, build
from triggers import imports
from triggers.hosts import Hosts


async def test_look_ups_start_a_few_at_a_time_by_turns_and_a_push_first():
    starter, started = Starter(), []
    for number in range(3000):
        starter.put("shop", partial(started.append, number), first=False)
    starter.put("shop", partial(started.append, "push"), first=True)
    starter.put("bank", partial(started.append, "neighbour"), first=False)
    await asyncio.sleep(0)
    assert started == ["push", "neighbour", *range(STARTS_PER_PASS - 2)]
    for _ in range(3000 // STARTS_PER_PASS):
        await asyncio.sleep(0)
    assert started[2:] == list(range(3000))


async def test_hints_of_absent_tags_leave_room_for_a_tag_that_has_an_image():
    stream = replace(build(), status=StreamStatus(tags=(StatusTag("stable", (TagItem(image="a"),)),)))
    schedule = Schedule(Agenda(stream, set(), POLICY, Hosts()), Starter(), lambda *_: asyncio.Future())
    absent = [imports.push_question(OWN, f"x{number}") for number in range(MAX_PROBES + 1)]
    stable = imports.push_question(OWN, "stable")
    schedule.hint([*absent, stable], "")
    assert stable in schedule.probes
    assert absent[-1] not in schedule.probes
    schedule.close()
