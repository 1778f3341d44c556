"""Starts each look-up when it is due. Each has a timer, so none costs a pass over its stream."""

import asyncio
import math
import time
from collections.abc import Callable, Coroutine, Iterable
from typing import Any

from controller.images.agenda import UNASKED, Agenda
from controller.images.probes import Lane, Probe
from controller.kube.fair import Turns
from triggers.imports import Answer, ImportQuestion

STARTS_PER_PASS = 16
MAX_PROBES = 10_000
"""Past this many questions in a stream, a hint raises no new one."""

Look = Callable[["Schedule", ImportQuestion, Probe, float], Coroutine[Any, Any, None]]
"""Ends with `Schedule.finish`. Any answer fetched since the time that it is given is fresh enough."""


class Starter:
    """Lets a few look-ups start in each pass of the event loop, by turns."""

    def __init__(self) -> None:
        self._turns: Turns[Callable[[], None]] = Turns(1)

    def put(self, namespace: str, start: Callable[[], None], *, first: bool) -> None:
        if not self._turns:
            asyncio.get_running_loop().call_soon(self._start_some)
        self._turns.put(namespace, start, urgent=first)

    def _start_some(self) -> None:
        starts: list[Callable[[], None]] = []
        while len(starts) < STARTS_PER_PASS and (taken := self._turns.take()):
            self._turns.release(taken[0])
            starts.append(taken[1])
        if self._turns:
            asyncio.get_running_loop().call_soon(self._start_some)
        for start in starts:
            start()


class Schedule:
    """The questions of one stream."""

    def __init__(self, agenda: Agenda, starter: Starter, look: Look) -> None:
        self.agenda = agenda
        self.probes: dict[ImportQuestion, Probe] = {}
        self._starter = starter
        self._look = look
        self._waiting: dict[ImportQuestion, Lane] = {}
        self._running: set[ImportQuestion] = set()
        self.follow(agenda)

    @property
    def is_idle(self) -> bool:
        return not (self._waiting or self._running)

    def answers(self) -> dict[ImportQuestion, Answer]:
        return {question: probe.answer for question, probe in self.probes.items() if probe.answer}

    def follow(self, agenda: Agenda) -> None:
        before, self.agenda = self.agenda.asked, agenda
        for question in [question for question in self.probes if not self._is_wanted(question)]:
            self._drop(question)
        for question, need in agenda.asked.items():
            if question not in self.probes:
                self.probes[question] = Probe()
            elif before.get(question) == need and not need.required:
                continue
            self._arm(question)

    def hint(self, questions: Iterable[ImportQuestion], digest: str | None = None, tag: str = "") -> None:
        """Ask again at once. A webhook gives the `digest` and `tag` that it announced, even empty ones."""
        now = time.monotonic()
        for question in questions:
            is_known = question in self.probes or question.tag in self.agenda.with_head
            if not is_known and len(self.probes) >= MAX_PROBES:
                continue
            probe = self.probes.setdefault(question, Probe())
            probe.hinted_at = now
            if digest is not None:
                probe.expect(digest)
                if question.rule and tag:
                    probe.report(tag, digest)
            if probe.task and self._lane(question) < probe.lane:
                # It may be far back among the polls.
                self._stop(question)
            self._arm(question)

    def ask_afresh(self, question: ImportQuestion) -> None:
        probe = self.probes.get(question)
        if probe and not probe.busy:
            self._drop(question)
            self.probes[question] = Probe()
            self._arm(question)

    def finish(self, question: ImportQuestion) -> None:
        """Its probe has the outcome of a look-up."""
        self._running.discard(question)
        self._arm(question)

    def taken(self, answers: dict[ImportQuestion, Answer], *, written: bool) -> None:
        """The status holds these answers. If it was `written`, the next agenda says what is still needed."""
        for question, answer in answers.items():
            if (probe := self.probes.get(question)) and probe.answer is answer:
                probe.answer = None
                if not written:
                    self._arm(question)

    def close(self) -> None:
        for question in list(self.probes):
            self._drop(question)

    def _is_wanted(self, question: ImportQuestion) -> bool:
        if question in self.agenda.asked:
            return True
        is_pushed = question.kind == "push" or question == ImportQuestion("listing", self.agenda.own)
        return is_pushed and self.probes[question].busy

    def _lane(self, question: ImportQuestion) -> Lane:
        agenda, tag = self.agenda, question.tag
        need = agenda.asked.get(question)
        if question.kind == "listing":
            return Lane.IMPORT if need and need.required else Lane.POLL
        return self.probes[question].next_lane(
            need, followed=tag in agenda.followed, has_head=tag in agenda.with_head
        )

    def _arm(self, question: ImportQuestion) -> None:
        probe, now = self.probes[question], time.monotonic()
        if probe.timer:
            probe.timer.cancel()
            probe.timer = None
        due_at = probe.due_at(question.name, self.agenda.asked.get(question, UNASKED), now)
        if due_at <= now:
            self._queue(question, due_at)
        elif due_at < math.inf:
            # Timers are rounded to milliseconds, and one that fires early would share no answer.
            probe.timer = asyncio.get_running_loop().call_later(
                due_at - now + 0.002, self._queue, question, due_at
            )
        elif question not in self.agenda.asked and not probe.busy:
            self._drop(question)

    def _queue(self, question: ImportQuestion, due_at: float) -> None:
        lane = self._lane(question)
        if question not in self._waiting or lane < self._waiting[question]:
            self._waiting[question] = lane
            namespace = self.agenda.stream.metadata.namespace
            self._starter.put(namespace, lambda: self._start(question, due_at), first=lane is Lane.PUSH)

    def _start(self, question: ImportQuestion, due_at: float) -> None:
        if self._waiting.pop(question, None) is None:
            return
        probe = self.probes[question]
        if probe.timer:
            probe.timer.cancel()
        probe.timer, probe.lane, probe.started_at = None, self._lane(question), time.monotonic()
        probe.task = asyncio.create_task(self._look(self, question, probe, max(due_at, probe.hinted_at)))
        self._running.add(question)

    def _stop(self, question: ImportQuestion) -> None:
        probe = self.probes[question]
        for pending in (probe.task, probe.timer):
            if pending:
                pending.cancel()
        probe.task = probe.timer = None
        self._running.discard(question)
        self._waiting.pop(question, None)

    def _drop(self, question: ImportQuestion) -> None:
        self._stop(question)
        del self.probes[question]
