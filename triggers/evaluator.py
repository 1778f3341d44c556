"""The one place that decides both triggers: which images go in, and then whether a rollout is due."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from apis import imageref, templates
from apis.causes import Cause, first_known
from apis.deploymentconfig import (
    DeploymentConfig,
    Details,
    ImageCause,
    ImageChangeParams,
    RolloutRequest,
    TriggerCause,
    TriggeredImage,
    images,
)
from apis.meta import Json, ObjectReference
from triggers import injection, requests, shortnames
from triggers.hosts import Hosts
from triggers.injection import ImageEdit
from triggers.tags import Head, TagRef

CONFIG_CHANGE = Details("config change", (TriggerCause("ConfigChange"),))
MANUAL = Details("manual change", (TriggerCause("Manual"),))


@dataclass(frozen=True)
class Evaluation:
    triggered: tuple[TriggeredImage, ...]
    """The value for `status.lastTriggeredImages`."""
    waiting: str = ""
    """Why nothing may roll out yet."""
    edits: tuple[ImageEdit, ...] = ()
    rejected: dict[str, str] | None = None
    """The rollback holds as they should be, if one has ended or gone missing."""
    moved: Mapping[TagRef, str] = field(default_factory=dict)
    """Tags whose new image replaces an earlier one. A stale cache would turn back time, so reread them."""
    arrived: Mapping[TagRef, str] = field(default_factory=dict)
    """Tags whose image is new to this DC."""
    due: Details | None = None
    """Set only when there is nothing left to write to the spec."""
    cause: Cause = field(default=Cause.OTHER, compare=False)
    """Of `waiting`."""


def evaluate(
    config: DeploymentConfig,
    heads: Mapping[TagRef, Head],
    latest: DeploymentConfig | None,
    hosts: Hosts,
    *,
    latest_exists: bool,
    latest_complete: bool = True,
    restoring: DeploymentConfig | None = None,
    remembered: Mapping[str, str] | None = None,
) -> Evaluation:
    """`latest` is the snapshot on the newest RC. `latest_exists` says whether that RC is `latestVersion`,
    and `latest_complete` whether it is good.

    `restoring` is the snapshot that a rollback returns to. Until that has its RC, no tag is looked at.
    `remembered` are holds that the DC should still have, from `returns.standing_holds`.
    """
    request = requests.open_request(config, latest_exists=latest_exists)
    proven = latest_complete and not request
    choice = _Choice(config, restoring or latest, request, hosts, frozen=bool(restoring), proven=proven)
    if remembered and not request:
        choice.remember(remembered)
    for trigger in config.spec.image_triggers:
        tag = TagRef.of(trigger.source, config.metadata.namespace)
        choice.take(trigger, tag, heads[tag])
    if waiting := choice.waiting():
        return Evaluation(config.status.last_triggered_images, waiting, cause=first_known(choice.causes))

    triggered = tuple(TriggeredImage(tag.namespace, tag.name, image) for tag, image in choice.last.items())
    edits = injection.edits(config.spec.template, choice.wanted)
    holds_differ = choice.holds != choice.rejected
    if edits or holds_differ:
        rejected = choice.holds if holds_differ else None
        return Evaluation(triggered, "", edits, rejected, choice.moved, choice.arrived)
    # A request skips a version that has no RC. That RC would get the requested template and roll it out too.
    awaits_its_rc = config.status.latest_version != 0 and not latest_exists
    if awaits_its_rc and not requests.pending(config):
        return Evaluation(triggered)
    return Evaluation(triggered, due=_due(config, latest, hosts))


def same_template(a: Json, b: Json, hosts: Hosts) -> bool:
    return a == b or templates.canonical(a, hosts.identity) == templates.canonical(b, hosts.identity)


class _Choice:
    """Collects, trigger by trigger, the image that each container should have."""

    def __init__(
        self,
        config: DeploymentConfig,
        latest: DeploymentConfig | None,
        request: RolloutRequest | None,
        hosts: Hosts,
        *,
        frozen: bool,
        proven: bool,
    ) -> None:
        self._config = config
        self._latest = latest
        self._request = request
        self._hosts = hosts
        self._first = config.status.latest_version == 0
        self._current = images(config.spec.template)
        self._deployed = images(latest.spec.template) if latest else {}
        self._blockers: list[str] = []
        self._frozen = frozen
        self._proven = proven
        self.causes: list[Cause] = []
        self.rejected = requests.rejected_images(config.metadata)
        self._candidates = self.rejected
        self.holds: dict[str, str] = {}
        self.wanted: dict[str, str] = {}
        self.last: dict[TagRef, str] = {}
        self.moved: dict[TagRef, str] = {}
        self.arrived: dict[TagRef, str] = {}

    def remember(self, holds: Mapping[str, str]) -> None:
        self._candidates = {**holds, **self.rejected}

    def take(self, trigger: ImageChangeParams, tag: TagRef, head: Head) -> None:
        containers = [name for name in trigger.container_names if name in self._current]
        if not containers:
            if self._first and not self._request:
                listed = ", ".join(trigger.container_names)
                self._blockers.append(
                    f"the trigger on {tag} names no container ({listed}); fix containerNames"
                )
            return
        last = self._last_image(tag, containers)
        forced = self._request is not None and (self._request.latest or self._first)
        holds = requests.holds_on(tag, self._candidates)
        is_held = any(not head.image or self._hosts.same_image(head.image, held) for held in holds.values())
        if is_held or not self._has_proved(head.image, containers):
            self.holds |= holds
        elif holds:
            self.moved[tag] = head.image
        if is_held or self._frozen:
            self._keep(containers, last)
            last = self.wanted.get(containers[0], self._current[containers[0]])
        elif head.image and (trigger.automatic or forced):
            self._follow(tag, containers, head.image, last)
            if holds and self.wanted[containers[0]] != self._current[containers[0]]:
                self.moved[tag] = head.image
            last = head.image
        elif last and trigger.automatic:
            # Deleting a stream or a tag changes nothing.
            self._want(containers, last, last)
        elif not last and (trigger.automatic or forced):
            self._blockers.append(f"waiting for an image at {tag}: {head.why_not}")
            self.causes.append(head.cause)
        elif self._first:
            name = self._config.metadata.name
            self._blockers.append(f"the trigger on {tag} is not automatic; run `rollkeeper rollout {name}`")
        else:
            self._keep(containers, last)
        if last:
            self.last[tag] = last

    def waiting(self) -> str:
        blank = [name for name, image in (self._current | self.wanted).items() if not image.strip()]
        if blank and not self._blockers:
            name = self._config.metadata.name
            return f"container {blank[0]} has no image; set one, or run `rollkeeper rollout {name}`"
        return "; ".join(dict.fromkeys(self._blockers))

    def _has_proved(self, image: str, containers: list[str]) -> bool:
        """A hold lasts until the tag's newer image has completed a rollout."""
        return self._proven and self._hosts.same_image(image, self._deployed.get(containers[0], ""))

    def _follow(self, tag: TagRef, containers: list[str], image: str, last: str) -> None:
        self._want(containers, image, last)
        differing = [self._current[name] for name in containers if self._current[name] != self.wanted[name]]
        if differing and not self._hosts.same_image(last, image):
            self.arrived[tag] = image
        # Status may be one write behind the template, so a digest there counts as injected too.
        if differing and (last not in ("", image) or any(map(imageref.digest_of, differing))):
            self.moved[tag] = image

    def _want(self, containers: list[str], image: str, last: str) -> None:
        for name in containers:
            # Our own spelling follows the stream's. Anyone else's stands, such as an admission webhook's
            # rewrite to a mirror, which would otherwise be fought over for ever.
            current = self._current[name]
            respelt = (
                current != last and current == current.strip() and self._hosts.same_image(current, image)
            )
            self.wanted[name] = current if respelt else image

    def _keep(self, containers: list[str], last: str) -> None:
        """The user owns these images. Only a placeholder, as from a re-applied manifest, is replaced."""
        for name in containers:
            deployed = self._deployed.get(name, "")
            if injection.stays(deployed, self._current[name], taken=(last,), requested=bool(self._request)):
                self.wanted[name] = deployed

    def _last_image(self, tag: TagRef, containers: list[str]) -> str:
        for entry in self._config.status.last_triggered_images:
            if (entry.namespace, entry.name) == (tag.namespace, tag.name):
                return entry.image
        # A DC restored from a backup has no status, but its RC remembers.
        if self._latest:
            namespace = self._config.metadata.namespace
            if any(TagRef.of(t.source, namespace) == tag for t in self._latest.spec.image_triggers):
                return self._deployed.get(containers[0], "")
        return ""


def _due(config: DeploymentConfig, latest: DeploymentConfig | None, hosts: Hosts) -> Details | None:
    spec = config.spec
    if requests.pending(config):
        return MANUAL
    if latest is None:
        # The first rollout, or a damaged snapshot that a new revision replaces.
        return CONFIG_CHANGE if spec.has_config_trigger or spec.image_triggers else None
    template = shortnames.as_run(spec.template, latest)
    if spec.image_triggers and (changed := _new_images(template, latest.spec.template, hosts)):
        sources = (ObjectReference(kind="DockerImage", name=image) for image in changed)
        return Details(
            "image change", tuple(TriggerCause("ImageChange", ImageCause(source)) for source in sources)
        )
    if spec.has_config_trigger and not same_template(template, latest.spec.template, hosts):
        return CONFIG_CHANGE
    return None


def _new_images(template: Json, deployed: Json, hosts: Hosts) -> list[str]:
    before = images(deployed)
    # A container that was only renamed brings no new image.
    return [
        image
        for name, image in images(template).items()
        if not any(
            hosts.same_image(image, old) for old in ([before[name]] if name in before else before.values())
        )
    ]


# Released name.
Verdict = Evaluation
