"""`to-deployment`: reads, takes one stage, and reads again, so that a new run resumes wherever one ended."""

import asyncio
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import msgspec

from apis.meta import Json, Object
from controller.kube.client import Client
from controller.kube.errors import ApiError, Conflict, Unavailable
from controller.kube.resources import CONFIGS
from controller.summary.observation import Observation
from rollkeeper.errors import EXIT_TIMED_OUT, UserError
from rollkeeper.leaving import calls, losses, obstacles, proposal, steps
from rollkeeper.leaving.deployments import HANDOVER, HASH_LABEL
from rollkeeper.leaving.reading import SurroundingsReader
from rollkeeper.leaving.record import HandoverRecord
from rollkeeper.leaving.steps import ApiCall, Stage
from rollkeeper.leaving.surroundings import DEPLOYMENTS, REPLICA_SETS, Surroundings, annotations_of

# Kubernetes' garbage collector takes up to 30 s to notice a kind that was just installed.
PATIENCE_SECONDS = 120
SCALING_SECONDS = 10
OUTAGE_SECONDS = 15
SILENCE_SECONDS = 10
FIRST_POLL_SECONDS = 0.02
LAST_POLL_SECONDS = 1.0


class _Refusal(Exception):
    def __init__(self, reasons: Sequence[str], heading: str = "") -> None:
        if heading or len(reasons) > 1:
            reasons = [heading or f"{len(reasons)} problems:", *reasons]
        super().__init__("\n  ".join(reasons))


class _Patience:
    """Paces the tries of one thing, and starts afresh for the next."""

    def __init__(self) -> None:
        self._what = ""
        self._since = 0.0
        self._delay_seconds = 0.0

    async def lasts(self, what: str, seconds: float) -> bool:
        if what != self._what:
            self._what, self._since, self._delay_seconds = what, time.monotonic(), FIRST_POLL_SECONDS
            return True
        await asyncio.sleep(self._delay_seconds)
        self._delay_seconds = min(2 * self._delay_seconds, LAST_POLL_SECONDS)
        return self.waited_seconds < seconds

    @property
    def waited_seconds(self) -> float:
        return time.monotonic() - self._since


@dataclass
class HandoverRun:
    client: Client
    namespace: str
    name: str
    accept_losses: bool
    dry_run: bool
    say: Callable[[str], None]
    warn: Callable[[str], None]
    _begun: bool = field(default=False, init=False)
    _rehearsed: bool = field(default=False, init=False)
    _kept: int | None = field(default=None, init=False)
    """How many of the recorded pods the Deployment got. A push may replace them right afterwards."""
    _warned: set[str] = field(default_factory=set, init=False)
    _admitted: tuple[Json, Json] = field(default=({}, {}), init=False)
    """The last template that the server was asked about, and what it made of it."""

    async def run(self) -> None:
        try:
            await self._converge()
        except asyncio.CancelledError:
            if self._begun:
                self.warn(f"interrupted; {self._how_to_resume()}")
            raise

    async def _converge(self) -> None:
        reader = await SurroundingsReader.discover(self.client, self.namespace, self.name)
        patience, outage = _Patience(), _Patience()
        while True:
            try:
                around = await reader.read()
                try:
                    if await self._advance(around, patience):
                        return
                except _Refusal as refusal:
                    raise await self._refuse(reader, around, refusal) from None
            except Unavailable as error:
                if not self._begun:
                    raise
                if error.status == 401 or not await outage.lasts("an answer", OUTAGE_SECONDS):
                    raise UserError(f"{error.message}; {self._how_to_resume()}") from None
            else:
                outage = _Patience()

    async def _advance(self, around: Surroundings, patience: _Patience) -> bool:
        """Whether there is nothing more to do."""
        if around.record and around.is_committed:
            plan = around.record
            if found := obstacles.of_resuming(around, plan):
                raise _Refusal(found)
        elif not around.seen:
            self._without_config(around)
            return True
        elif why := obstacles.of_config(around, around.seen):
            raise _Refusal([why])
        elif why := obstacles.scaling(around.seen):
            if await patience.lasts("scaling", SCALING_SECONDS):
                return False
            raise _Refusal([why])
        else:
            plan = await self._proposed(around, around.seen)

        stages = steps.remaining(around, plan)
        if not (self._rehearsed or around.is_committed):
            await self._rehearse(stages)
        for loss in plan.losses:
            self._warn_once(f"dc/{self.name} loses {loss}")
        for remark in proposal.remarks(around, around.seen, plan) if around.seen else ():
            self._warn_once(remark)
        if self.dry_run:
            for stage in stages:
                if stage.calls:
                    self.say(f"would {stage.what}")
            pods = steps.count(len(around.pods_of(plan.selector)), "pod")
            self.say(f"dc/{self.name}: {pods} would go to deployment/{self.name}; nothing was changed")
            return True
        if around.deployment and self._kept is None:
            self._kept = len({pod["metadata"]["uid"] for pod in around.pods_of({})} & set(plan.pods))
        if await self._take(stages[0], patience) and len(stages) == 1:
            self._report(plan, self._kept or 0)
            return True
        return False

    async def _rehearse(self, stages: list[Stage]) -> None:
        try:
            await self.client.get(CONFIGS.public, self.namespace, self.name, Object)
        except Unavailable as error:
            why = (
                f"{CONFIGS.public.api_version} does not answer ({error.message}), and Kubernetes needs it to "
                "delete a DC without its pods; bring the gateway back, see `rollkeeper doctor`"
            )
            raise _Refusal([why]) from None
        if found := await calls.refusals(self.client, self.namespace, stages):
            raise _Refusal(found)
        self._rehearsed = True

    async def _take(self, stage: Stage, patience: _Patience) -> bool:
        self._begun = True
        if not await patience.lasts(stage.what, PATIENCE_SECONDS):
            why = (
                f"could not {stage.what}; something keeps changing it, so stop that"
                if stage.calls
                else f"waited {PATIENCE_SECONDS}s for {stage.what}; {stage.fix}"
            )
            raise UserError(f"dc/{self.name}: {why}; {self._how_to_resume()}", exit_code=EXIT_TIMED_OUT)
        if not stage.calls and patience.waited_seconds > SILENCE_SECONDS:
            self._warn_once(f"still waiting for {stage.what}; {stage.fix}")
        try:
            await calls.carry_out(self.client, self.namespace, stage)
        except Conflict:
            return False
        except Unavailable:
            raise
        except ApiError as error:
            raise _Refusal([calls.refused(stage.what, error)]) from None
        if stage.calls:
            self.say(stage.what)
        return True

    def _without_config(self, around: Surroundings) -> None:
        if around.config_map:
            raise _Refusal([obstacles.bad_record(around)])
        if not (around.deployment and HANDOVER in annotations_of(around.deployment)):
            raise UserError(
                f"there is no dc/{self.name} in namespace {self.namespace}; "
                "`kubectl get dc -A` lists those that exist"
            )
        self.say(f"dc/{self.name}: deployment/{self.name} has taken its place; nothing is left to do")

    async def _proposed(self, around: Surroundings, seen: Observation) -> HandoverRecord:
        plan = proposal.draft(around, seen)
        if found := [*obstacles.of_neighbours(around, plan), *obstacles.of_autoscalers(around)]:
            raise _Refusal(found)
        accepted = around.record.losses if around.record else ()
        if not (self.accept_losses or set(plan.losses) <= set(accepted)):
            raise _Refusal(plan.losses, losses.HEADING)
        template = plan.deployment["spec"]["template"]
        if self._admitted[0] != template:
            self._admitted = template, await self._admit(plan)
        return _with_template(plan, self._admitted[1])

    async def _admit(self, plan: HandoverRecord) -> Json:
        """The template as the server stores it. Unless both objects get the same, every pod is replaced."""

        async def stored(call: ApiCall) -> Json:
            try:
                answer = await calls.send(self.client, self.namespace, call, dry_run=True)
            except Unavailable:
                raise
            except ApiError as error:
                what = f"create {call.resource.kind.lower()}/{call.name}"
                raise _Refusal([calls.refused(what, error)]) from None
            template: Json = answer["spec"]["template"]
            template["metadata"]["labels"].pop(HASH_LABEL, None)
            return template

        first = await stored(ApiCall("POST", DEPLOYMENTS, plan.name, plan.held_deployment()))
        admitted = _with_template(plan, first)
        again = await stored(ApiCall("POST", DEPLOYMENTS, plan.name, admitted.held_deployment()))
        other = await stored(ApiCall("POST", REPLICA_SETS, plan.replica_set_name, admitted.replica_set()))
        if (
            not first == again == other
            or first["metadata"]["labels"] != (plan.deployment["spec"]["template"]["metadata"]["labels"])
        ):
            why = (
                "admission relabels the template, or gives a Deployment and its ReplicaSet different ones, "
                "which would replace the pods; exempt them from that mutating webhook or policy"
            )
            raise _Refusal([why])
        return first

    async def _refuse(self, reader: SurroundingsReader, around: Surroundings, refusal: _Refusal) -> UserError:
        """A DC that cannot go is not left paused, nor without its autoscaler."""
        message = f"cannot hand dc/{self.name} over: {refusal}"
        if around.is_committed:
            return UserError(f"{message}\nThen {self._how_to_resume()}.")
        if self.dry_run or not around.seen or not steps.undo(around):
            return UserError(message)
        patience = _Patience()
        while stages := steps.undo(around := await reader.read()):
            try:
                if around.is_committed:
                    return UserError(f"{message}\nThen {self._how_to_resume()}.")
                await self._take(stages[0], patience)
            except _Refusal as failure:
                return UserError(f"{message}\nThe handover that had begun is not taken back: {failure}")
        return UserError(f"{message}\nThe handover that had begun is taken back.")

    def _report(self, plan: HandoverRecord, kept: int) -> None:
        if gone := len(plan.pods) - kept:
            self.warn(f"{gone} of the {steps.count(len(plan.pods), 'pod')} of {plan.revision} went meanwhile")
        self.say(f"dc/{self.name}: handed {steps.count(kept, 'pod')} to deployment/{self.name}")

    def _warn_once(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            self.warn(message)

    def _how_to_resume(self) -> str:
        return f"run `rollkeeper to-deployment {self.name} -n {self.namespace}` again to finish the handover"


def _with_template(plan: HandoverRecord, template: Json) -> HandoverRecord:
    spec = plan.deployment["spec"] | {"template": template}
    return msgspec.structs.replace(plan, deployment=plan.deployment | {"spec": spec})
