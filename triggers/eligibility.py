"""Which image of a tag a workload may take under its ReleaseRules. It is asked before any is injected.

The answer is the newest image that is old enough and signed, but never one from before the image that the
workload has. With a minimum age of an hour, a tag that got A at 9:00, B at 9:40 and C at 10:10 gives A at
10:20, B at 10:50 and C at 11:20.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import msgspec

from apis import imageref
from apis.causes import Cause
from apis.imagestream import ImageStream, TagItem
from apis.meta import format_time, parse_time
from apis.releaseholds import HoldReason, ReleaseHold, SeenImage
from apis.releaserule import Rule
from triggers import closures, sources
from triggers.hosts import Hosts
from triggers.signatures import SignatureCheck, SignatureResult
from triggers.tags import Head, TagRef

Signatures = Callable[[SignatureCheck], SignatureResult | None]
"""What is known of an image's signatures. None until the registry has answered."""


@dataclass(frozen=True)
class Offer:
    """A tag, and what the workload has had from it."""

    tag: TagRef
    head: Head
    kept: str = ""
    """The image that the workload has been given. No rule takes it away."""
    rejected: tuple[str, ...] = ()
    automatic: bool = True
    good: tuple[str, ...] = ()
    """Images to which the tag may return at any time, since that is a way of rolling back."""
    tried: tuple[str, ...] = ()
    """Images that the workload has had before. None of them stands in for a newer one that is held."""
    stated: tuple[str, ...] = ()
    """What its template has now."""
    settles_for_earlier: bool = False
    """Whether to take, for want of a `kept` image, one from before the rules closed."""


@dataclass(frozen=True)
class Clearance:
    heads: Mapping[TagRef, Head] = field(default_factory=dict)
    """In place of each offer's own. One with no image has the cause `HELD`."""
    closed: ReleaseHold | None = None
    """Why no rollout may start."""
    waiting: tuple[ReleaseHold, ...] = ()
    """The images that are held, one for each tag."""
    checking: str = ""
    """Names a tag whose answer depends on a signature that is being fetched."""
    changes_at: float | None = None
    stated: ReleaseHold | None = None
    """Why an image of a tag, which someone has written into the template, may not roll out."""

    @property
    def holds(self) -> tuple[ReleaseHold, ...]:
        return (*self.waiting, *filter(None, [self.closed]))


def clear(
    rules: tuple[Rule, ...],
    offers: Iterable[Offer],
    now: float,
    hosts: Hosts,
    signatures: Signatures,
    *,
    published: Sequence[ReleaseHold] = (),
    manual: bool = False,
) -> Clearance:
    """`published` are the `holds` of the last answer. `manual` is for a person who asks for new images."""
    closed, changes_at = closures.closure(rules, now)
    barred = None if closed and manual and closed.allow_manual else closed
    heads, checking, stated = {}, "", None
    waiting: list[ReleaseHold] = []
    for offer in offers:
        line = _Line(rules, offer, now, hosts, signatures, published)
        heads[offer.tag] = line.head(barred)
        waiting += filter(None, [line.hold(barred)])
        stated = stated or line.stated_hold()
        changes_at = min(changes_at, line.next_ripe_at)
        checking = checking or (f"the signature of {offer.tag.name} is being checked" * line.is_undecided)
    return Clearance(
        heads, closed, tuple(waiting), checking, changes_at if changes_at < math.inf else None, stated
    )


def had(tag: TagRef, head: Head, images: Iterable[str], hosts: Hosts) -> str:
    """The newest of `images` that the tag has had, or "". For a container that was renamed."""
    by_identity = {hosts.identity(image): image for image in images}
    found = (by_identity.get(hosts.identity(item.docker_image_reference)) for item in history(tag, head))
    return next(filter(None, found), "")


def history(tag: TagRef, head: Head) -> tuple[TagItem, ...]:
    entry = head.stream.status_tag(tag.tag) if head.stream else None
    return entry.items if entry else ()


class _Line:
    """The images that a tag has had since the workload's, newest first."""

    def __init__(
        self,
        rules: tuple[Rule, ...],
        offer: Offer,
        now: float,
        hosts: Hosts,
        signatures: Signatures,
        published: Sequence[ReleaseHold],
    ) -> None:
        self._offer = offer
        self._signatures = signatures
        self._aging = max(rules, key=lambda rule: rule.min_age_seconds, default=Rule())
        self._signing = [rule for rule in rules if rule.keys]
        self._hosts = hosts
        self._closed_at = min((rule.closed_at for rule in rules if rule.closed_at), default=0)
        self._new: list[SeenImage] = []
        self._reached = ""
        needs_judging = offer.head.image and not self._is_among(offer.head.image, offer.good)
        for sighting in _sightings(offer, hosts, published) if needs_judging else ():
            if self._is_among(sighting.image, (offer.kept, *offer.rejected)):
                self._reached = sighting.image
            if self._reached or (self._new and self._is_among(sighting.image, offer.tried)):
                break
            self._new.append(sighting)
        self._young = [sighting for sighting in self._new if now < self._ripe_at(sighting)]
        self.next_ripe_at = min(map(self._ripe_at, self._young), default=math.inf)
        self._best: SeenImage | None = None
        self.is_undecided = False
        for sighting in (sighting for sighting in self._new if sighting not in self._young):
            fault = self._fault(sighting.image)
            # Taking an older one meanwhile would make two rollouts.
            self.is_undecided = fault is not None and fault.reason is HoldReason.CHECKING
            if fault is None or self.is_undecided:
                self._best = sighting
                break

    def head(self, barred: ReleaseHold | None) -> Head:
        offer = self._offer
        if self._best and not (barred or self.is_undecided):
            return replace(offer.head, image=self._best.image)
        if not (hold := self.hold(barred)):
            return offer.head
        # The evaluator ends a rollback's hold once the tag has moved on, so it must not be told that it has.
        image = self._reached or ("" if offer.rejected else offer.kept)
        if offer.settles_for_earlier and not offer.kept:
            before = (s for s in self._new if parse_time(s.since) < self._closed_at and not self._why(s))
            image = next((sighting.image for sighting in before), image)
        return replace(offer.head, image=image, why_not=hold.message, cause=Cause.HELD)

    def hold(self, barred: ReleaseHold | None) -> ReleaseHold | None:
        if not self._new:
            return None
        newest, offer = self._new[0], self._offer
        fault = self._why(newest)
        if not (hold := fault or barred):
            return None
        ripening = next((s for s in reversed(self._young) if not self._is_refused(s.image)), None)
        return msgspec.structs.replace(
            hold,
            message=f"{_short(newest.image)} waits at {offer.tag.name}: {hold.message}",
            tag=str(offer.tag),
            image=newest.image,
            automatic=offer.automatic,
            instead=self._best.image if fault and self._best and not self.is_undecided else "",
            next_in_line=tuple(filter(None, (ripening, self._best))),
        )

    def stated_hold(self) -> ReleaseHold | None:
        for sighting in self._new:
            if self._is_among(sighting.image, self._offer.stated) and (hold := self._why(sighting)):
                message = (
                    f"the template names {_short(sighting.image)} of {self._offer.tag.name}: {hold.message}"
                )
                return msgspec.structs.replace(hold, message=message)
        return None

    def _why(self, sighting: SeenImage) -> ReleaseHold | None:
        fault = self._fault(sighting.image)
        if sighting not in self._young or (fault and fault.reason is not HoldReason.CHECKING):
            return fault
        rule, until = self._aging, format_time(math.ceil(self._ripe_at(sighting)))
        why = f"it is too new until {until}, by ReleaseRule {rule.name} ({rule.min_age_seconds}s)"
        return ReleaseHold(HoldReason.AGE, rule.name, why, until)

    def _is_among(self, image: str, others: Iterable[str]) -> bool:
        return any(self._hosts.same_image(image, other) for other in others if other)

    def _ripe_at(self, sighting: SeenImage) -> float:
        age = self._aging.min_age_seconds
        return parse_time(sighting.since) + age if age else -math.inf

    def _is_refused(self, image: str) -> bool:
        return (fault := self._fault(image)) is not None and fault.reason is not HoldReason.CHECKING

    def _fault(self, image: str) -> ReleaseHold | None:
        """What holds an image, however old it is."""
        if not imageref.digest_of(image) and (self._signing or self._aging.min_age_seconds):
            rule, reason = (
                (self._signing[0], HoldReason.SIGNATURE) if self._signing else (self._aging, HoldReason.AGE)
            )
            why = f"ReleaseRule {rule.name} needs its digest; remove `reference: true` from the tag"
            return ReleaseHold(reason, rule.name, why)
        for rule in self._signing:
            insecure = _is_insecure(self._offer.head.stream, image)
            result = self._signatures(SignatureCheck(self._offer.tag.namespace, image, rule.keys, insecure))
            if result is None:
                return ReleaseHold(HoldReason.CHECKING, rule.name, "its signature is being checked")
            if not result.verified:
                why = f"it {result.why_not}; sign it with a key of ReleaseRule {rule.name}"
                return ReleaseHold(HoldReason.SIGNATURE, rule.name, why)
        return None


def _sightings(offer: Offer, hosts: Hosts, published: Sequence[ReleaseHold]) -> Iterator[SeenImage]:
    """Each image once, in the place where the tag last had it, and with the time when it first did."""
    seen = [
        SeenImage(item.docker_image_reference.strip(), item.created)
        for item in history(offer.tag, offer.head)
    ]
    if not (seen and (stream := offer.head.stream)):
        return
    born, forgotten = parse_time(stream.metadata.creation_timestamp), parse_time(seen[-1].since)
    noted = (sighting for hold in published if hold.tag == str(offer.tag) for sighting in hold.next_in_line)
    seen += [sighting for sighting in noted if born <= parse_time(sighting.since) < forgotten]
    first = {hosts.identity(sighting.image): sighting.since for sighting in seen if sighting.image}
    for sighting in seen:
        if (identity := hosts.identity(sighting.image)) in first:
            yield SeenImage(sighting.image, first.pop(identity))


def _is_insecure(stream: ImageStream | None, image: str) -> bool:
    """As its import was."""
    if stream is None:
        return False
    host = image.partition("/")[0]
    named = (tag.source.name for tag in stream.spec.tags if tag.source and tag.import_policy.insecure)
    return sources.is_insecure(stream) or any(name.strip().partition("/")[0] == host for name in named)


def _short(image: str) -> str:
    return imageref.digest_of(image)[:19] or image
