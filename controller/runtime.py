"""What the controller's components share, and what each of them offers to the manager."""

from dataclasses import dataclass
from typing import Protocol

from apis.deploymentconfig import StoredConfig
from apis.imagestream import ImageStream
from controller.kube.access import Access
from controller.kube.client import Client
from controller.kube.events import Recorder
from controller.kube.informer import Informer, Informers
from controller.releases.component import Releases
from controller.settings import Settings
from triggers.hosts import Hosts


@dataclass(frozen=True)
class Runtime:
    settings: Settings
    hosts: Hosts
    client: Client
    """For reads, and for the writes that any replica may make."""
    writer: Client
    """Refuses to write unless this process certainly leads."""
    informers: Informers
    configs: Informer[StoredConfig]
    streams: Informer[ImageStream]
    recorder: Recorder
    access: Access
    releases: Releases | None = None
    """Without it, no ReleaseRule applies."""


class Component(Protocol):
    """Built before the caches start, so that it can add its own caches, indexes and listeners."""

    async def serve(self) -> None:
        """Work for every replica. It starts at once and may return."""

    async def lead(self) -> None:
        """Work for the leader. It starts once the caches are full and runs until cancelled."""
