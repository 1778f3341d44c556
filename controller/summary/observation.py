"""One DC and what belongs to it, as they were last read."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import msgspec

from apis import snapshot
from apis.core import Pod, Revision
from apis.deploymentconfig import ConfigSpec, DeploymentConfig, StoredConfig
from apis.imagestream import ImageStream
from apis.meta import Condition, Json
from apis.route import Route
from controller.summary import standing
from triggers import evaluator
from triggers.hosts import Hosts
from triggers.tags import Head, TagRef


@dataclass(frozen=True)
class Observation:
    stored: StoredConfig
    revisions: tuple[Revision, ...] = ()
    """Oldest first. They are read after the DC, so they are never behind its status."""
    pods: tuple[Pod, ...] | None = None
    """None if they were not read."""
    heads: Mapping[TagRef, Head] = field(default_factory=dict)
    """The triggers' tags, without those that were not read."""
    streams: Mapping[str, ImageStream] | None = None
    """By name, those that its short image names may mean. None if they were not read."""
    routes: tuple[Route, ...] | None = None
    """Those that lead to its pods. None if they were not read."""

    @property
    def name(self) -> str:
        return self.stored.metadata.name

    @property
    def version(self) -> int:
        return self.stored.status.latest_version

    @property
    def latest(self) -> Revision | None:
        return self.revision(self.version)

    @property
    def progressing(self) -> Condition:
        return standing.progressing(self.stored)

    @cached_property
    def raw_spec(self) -> Json:
        """For the few facts that count even when the DC is invalid."""
        return msgspec.json.decode(self.stored.spec, type=dict)

    @property
    def paused(self) -> bool:
        return self.raw_spec.get("paused") is True

    @property
    def problem(self) -> str:
        """Why the DC is invalid, if it is."""
        parsed = snapshot.read_config(self.stored)
        return parsed.message if isinstance(parsed, snapshot.Invalid) else ""

    @cached_property
    def config(self) -> DeploymentConfig:
        """An invalid DC has an empty spec here."""
        parsed = snapshot.read_config(self.stored)
        if isinstance(parsed, snapshot.Invalid):
            return DeploymentConfig(self.stored.metadata, ConfigSpec(), self.stored.status)
        return parsed

    @property
    def tags(self) -> list[TagRef]:
        namespace = self.stored.metadata.namespace
        return [TagRef.of(trigger.source, namespace) for trigger in self.config.spec.image_triggers]

    def revision(self, version: int) -> Revision | None:
        return next((revision for revision in self.revisions if revision.version == version), None)

    def predict(self, config: DeploymentConfig, heads: Mapping[TagRef, Head]) -> evaluator.Evaluation:
        """What the controller's triggers will make of `config`. A tag missing from `heads` has no image."""
        return evaluator.evaluate(
            config,
            {tag: heads.get(tag, Head()) for tag in self.tags},
            snapshot.of(self.revisions[-1]) if self.revisions else None,
            Hosts(),
            latest_exists=self.latest is not None,
        )

    def no_such_revision(self, version: int) -> str:
        kept = ", ".join(str(revision.version) for revision in self.revisions) or "none"
        return f"dc/{self.name} has no revision {version} (it has {kept}); see `{self.command('history')}`"

    def command(self, verb: str) -> str:
        """A command line to suggest. It names the namespace, so that pasting it cannot hit another DC."""
        return f"rollkeeper {verb} {self.name} -n {self.stored.metadata.namespace}"
