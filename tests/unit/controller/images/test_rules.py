"""Which tags a rule asks about. `tests/e2e/images/test_tag_rules.py` has the real registry."""

import asyncio
import time

import pytest

from apis.imagestream import TagRule
from controller.images.errors import RegistryError
from controller.images.rules import RuleLookups
from triggers.history import Found
from triggers.imports import ImportQuestion


class Repository:
    def __init__(self, listed, present=None):
        self.listed, self.present, self.listings = listed, listed if present is None else present, 0

    async def tags(self, *_, **__):
        self.listings += 1
        return tuple(self.listed)

    async def resolve(self, _, name, **__):
        if name.partition(":")[2] not in self.present:
            raise RegistryError("NotFound", name)
        return Found(name, "digest")


def ask(rules, text="^1", floor="", namespace="shop", since=0):
    question = ImportQuestion("rule", "reg.test/web", "stable", rule=TagRule(text))
    return rules.resolve(namespace, question, floor, since=since or time.monotonic())


CASES = {
    "the listing lags": ("1.1.0", "1.1.0 1.2.0", "1.2.0", "1.2.0"),
    "the chosen tag was deleted": ("1.1.0", "1.1.0", "1.2.0", "1.2.0 is gone"),
    "a deleted tag is still listed": ("1.1.0 1.2.0", "1.1.0", "", "1.1.0"),
    "and is the chosen one": ("1.1.0 1.2.0", "1.1.0", "1.2.0", "1.2.0 is gone"),
    "nothing but such tags": ("1.1.0", "", "", "1.1.0 is listed but has no image"),
    "a floor that the rule does not admit": ("1.1.0", "1.1.0 2.0.0", "2.0.0", "1.1.0"),
    "no match": ("latest", "latest", "", "no tag that is a three-part version in rollkeeper.io/semver `^1`"),
}


@pytest.mark.parametrize(("listed", "present", "floor", "result"), CASES.values(), ids=CASES)
async def test_what_a_look_finds(listed, present, floor, result):
    outcome = await ask(RuleLookups(Repository(listed.split(), present.split())), floor=floor)
    assert outcome.chosen_tag == result if " " not in result else result in outcome.message


async def test_rules_that_fall_due_together_share_a_listing():
    repository, due_at = Repository(["1.0.0", "2.0.0"]), time.monotonic()
    rules = RuleLookups(repository)
    found = await asyncio.gather(*(ask(rules, text, since=due_at) for text in ("^1", "^2", "*")))
    assert ([each.chosen_tag for each in found], repository.listings) == (["1.0.0", "2.0.0", "2.0.0"], 1)


async def test_a_namespace_with_many_rules_does_not_keep_another_waiting():
    rules = RuleLookups(Repository([f"1.0.{number}" for number in range(1000)]))
    busy = [asyncio.create_task(ask(rules)) for _ in range(20)]
    found = await ask(rules, namespace="bank")
    assert sum(task.done() for task in busy) < 10
    assert set(await asyncio.gather(*busy)) == {found}
    assert found.chosen_tag == "1.0.999"
