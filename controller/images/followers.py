"""Which tags the triggers name, by stream, so that a push never has to search the workloads."""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import NamedTuple

from apis import imageref
from apis.deploymentconfig import StoredConfig
from controller.kube.store import Key, key_of
from triggers import tags
from triggers.sources import is_object_name


class Follower(NamedTuple):
    tag: str
    namespace: str
    account: str
    waiting: bool = False
    """A DeploymentConfig that has never rolled out."""


Follows = list[tuple[Key, Follower]]


class Followers:
    def __init__(self) -> None:
        self._by_stream: dict[Key, Counter[Follower]] = {}
        self._listeners: list[Callable[[Key, Follower], None]] = []
        self._loss_listeners: list[Callable[[Key], None]] = []
        self._configs: dict[Key, set[str]] = {}

    def of(self, stream: Key) -> Iterable[Follower]:
        return self._by_stream.get(stream, ())

    def tags(self, stream: Key) -> set[str]:
        return {follower.tag for follower in self.of(stream)}

    def configs(self, stream: Key) -> Iterable[str]:
        """The names of the DeploymentConfigs that follow the stream from its own namespace."""
        return self._configs.get(stream, ())

    def streams(self) -> list[Key]:
        return list(self._by_stream)

    def listen(self, listener: Callable[[Key, Follower], None]) -> None:
        """Call `listener` when a stream gets a new follower."""
        self._listeners.append(listener)

    def listen_for_losses(self, listener: Callable[[Key], None]) -> None:
        """Call `listener` when a stream has lost a follower."""
        self._loss_listeners.append(listener)

    def replace(self, old: Follows, new: Follows) -> None:
        for stream, follower in new:
            self._by_stream.setdefault(stream, Counter())[follower] += 1
            if (stream, follower) not in old:
                for listener in self._listeners:
                    listener(stream, follower)
        for stream, follower in old:
            counts = self._by_stream[stream]
            counts[follower] -= 1
            if not counts[follower]:
                del counts[follower]
            if not counts:
                del self._by_stream[stream]
            if follower not in counts:
                for loss_listener in self._loss_listeners:
                    loss_listener(stream)

    def config_changed(self, old: StoredConfig | None, new: StoredConfig | None) -> None:
        if old and new and old.spec == new.spec and _is_waiting(old) == _is_waiting(new):
            return
        before, after = _follows(old), _follows(new)
        if config := new or old:
            namespace, name = key_of(config)
            for stream in {
                stream for stream, _ in before if stream in self._configs and stream[0] == namespace
            }:
                self._configs[stream].discard(name)
                if not self._configs[stream]:
                    del self._configs[stream]
            for stream, _ in after:
                if stream[0] == namespace:
                    self._configs.setdefault(stream, set()).add(name)
        self.replace(before, after)


def _is_waiting(config: StoredConfig) -> bool:
    return config.status.latest_version == 0


def _follows(config: StoredConfig | None) -> Follows:
    if config is None:
        return []
    followed, account = tags.followed(config)
    return [
        (
            (tag.namespace, tag.stream),
            Follower(tag.tag, config.metadata.namespace, account, _is_waiting(config)),
        )
        for tag in followed
        if is_object_name(tag.stream) and imageref.is_tag(tag.tag)
    ]
