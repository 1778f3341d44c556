"""The table of many DCs: which of them it lists, and which image stands for each."""

from collections.abc import Iterable
from typing import NamedTuple

import msgspec

from controller.summary import attention, report
from controller.summary.attention import Attention
from controller.summary.observation import Observation
from controller.summary.report import Report, RevisionReport
from controller.summary.standing import Standing
from controller.summary.verdict import judge


class Selection(NamedTuple):
    namespace: str
    """Empty for all."""
    selector: str = ""

    def none_found(self) -> str:
        where = f"namespace {self.namespace}" if self.namespace else "any namespace"
        return f"no DeploymentConfigs in {where}" + (f" match -l {self.selector!r}" if self.selector else "")


def needing_a_person(found: Iterable[Observation]) -> list[Observation]:
    """Those in trouble, and then those that wait for a person. Each group keeps its order."""
    groups: dict[Attention, list[Observation]] = {need: [] for need in Attention if need.needs_person}
    for seen in found:
        if (need := attention.of(seen.stored, judge(seen))).needs_person:
            groups[need].append(seen)
    return [seen for group in groups.values() for seen in group]


def row(seen: Observation, now: float, *, as_data: bool) -> Report:
    """With any fault that the state does not tell of, or a Complete DC would be in trouble for no reason."""
    facts = report.of(seen, now)
    fault = attention.other_fault(seen.stored, Standing(facts.state, facts.message))
    if fault and not as_data:
        return msgspec.structs.replace(facts, message=f"{facts.message} ({fault})")
    if fault and fault not in facts.warnings:
        return msgspec.structs.replace(facts, warnings=[*facts.warnings, fault])
    return facts


def latest(facts: Report) -> RevisionReport | None:
    return next((each for each in facts.revisions if each.revision == facts.latest_revision), None)


def main_container(facts: Report, revision: RevisionReport) -> str:
    """The first that runs an image of a trigger's repository, or else the first: a proxy may precede it."""
    followed = {trigger.image.partition("@")[0] for trigger in facts.triggers if trigger.image}
    triggered = (name for name, image in revision.images.items() if image.partition("@")[0] in followed)
    return next(triggered, next(iter(revision.images), ""))
