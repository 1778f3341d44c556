"""What a decision can ask for: one write, one look at the world, or time.

The reconciler carries it out and decides again, so any of them may be the last before a crash. It knows
no write by its class: each one says here how it is sent, reread, counted and refused.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any, ClassVar, Generic, TypeVar, cast

from apis.causes import Cause, Hold
from apis.meta import Json, Object
from strategies.tallies import Tally

A = TypeVar("A")
WriteKey = tuple[str, str]
"""A verb and an object's name."""


class Kind(StrEnum):
    """What a write goes to. Each value names that kind's cache in `controller.rollouts.caches.Caches`."""

    CONFIGS = "configs"
    REVISIONS = "revisions"
    JOB_PODS = "job_pods"
    REHEARSALS = "rehearsals"
    POLICIES = "policies"
    SERVICES = "services"
    STREAMS = "streams"
    CONFIG_MAPS = "config_maps"
    SECRETS = "secrets"


@dataclass(frozen=True)
class Create:
    body: Json


@dataclass(frozen=True)
class Copy:
    """Create an immutable object with the content of `original`, if that is still at the same version."""

    original: Object
    metadata: Json


@dataclass(frozen=True)
class Patch:
    obj: Object
    operations: list[Json]
    subresource: str = ""


@dataclass(frozen=True)
class Delete:
    obj: Object
    unchanged: bool = False
    """Only at the version that was read."""


@dataclass(frozen=True)
class SetTags:
    """Each (namespace, `stream:tag`, image), as far as `account` or the deployer account may."""

    tags: tuple[tuple[str, str, str], ...]
    account: str


Request = Create | Copy | Patch | Delete | SetTags


@dataclass(frozen=True)
class Note:
    """An event on the DC, recorded once the write that carries it has landed."""

    reason: str
    message: str
    warning: bool = False
    component: str = "deploymentconfig-controller"


@dataclass(frozen=True)
class Question(Generic[A]):
    """A read, whose result `A` comes back in `Scene.answers` for the rest of this reconcile."""

    ages: ClassVar[bool] = False
    """Whether an event can outdate the answer. Most answers go into a cache, which events keep current."""

    def answer_in(self, answers: "Answers") -> A:
        return cast(A, answers[self])


Answers = Mapping[Question[Any], Any]


@dataclass(frozen=True)
class Write:
    notes: tuple[Note, ...] = field(default=(), kw_only=True)

    kind: ClassVar[Kind]
    verb: ClassVar[str]
    if_ignored: ClassVar[str] = ""
    """Why the server might accept it and change nothing. That counts as a refusal, or it would repeat."""
    paced: ClassVar[bool] = False
    """Whether it restarts the pause that `World.counters_due_at` ends."""

    @property
    def name(self) -> str:
        """Of the object in the DC's namespace that is reread after a conflict, if there is one."""
        raise NotImplementedError

    def request(self) -> Request:
        raise NotImplementedError

    @classmethod
    def key_for(cls, name: str) -> WriteKey:
        return cls.verb, name

    @property
    def key(self) -> WriteKey:
        """Under which a refusal is reported back."""
        return self.key_for(self.name)

    @property
    def refusal_reason(self) -> str:
        """Of the Warning event for a refusal. Without one, the planner reports it."""
        return ""

    @property
    def settles(self) -> tuple[Question[Any], ...]:
        """Questions whose answer is the object as this write leaves it."""
        return ()

    @property
    def alongside(self) -> tuple[Question[Any], ...]:
        """Questions that will come next. Asking them during the write saves a round trip."""
        return ()

    def tallies(self, now: float) -> Iterable[Tally]:
        return ()


@dataclass(frozen=True)
class Wait:
    until: float | None = None
    """When to look again even if nothing happens."""
    message: str = ""
    """What is being waited for."""
    stuck: bool = False
    """Whether `message` is a fault that someone should look at."""
    cause: Cause = field(default=Cause.OTHER, compare=False)
    """What `message` is about. A rollout that runs out of time here fails with it."""
    hold: Hold | None = field(default=None, compare=False)
    resting: bool = field(default=False, compare=False)
    """Whether `until` is only the end of a probation, so that no more status writes are to be expected."""
    gathering: bool = field(default=False, compare=False)
    """Whether a rollout is due, and waits for the rest of its release. See `World.gathering_since`."""

    def no_later_than(self, time: float | None) -> "Wait":
        return self if time is None else replace(self, until=min(self.until or time, time))


# Not `Question[Any]`, which `isinstance` refuses.
Step = Write | Question | Wait  # type: ignore[type-arg]
