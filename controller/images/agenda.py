"""What is to be asked for one version of a stream, indexed so that no answer or hint needs a pass over it."""

from collections.abc import Set
from functools import cached_property

from apis.imagestream import ImageStream
from controller.images import notes
from controller.kube.store import key_of
from triggers import imports, sources
from triggers.hosts import Hosts
from triggers.imports import ImportQuestion, ImportSettings, Need
from triggers.tagrules.rule import is_attachment

UNASKED = Need(required=False)
_ANY_TAG = "*"


def size_of(stream: ImageStream) -> int:
    """The number of entries that a pass over the stream goes through."""
    return max(len(stream.spec.tags), len(stream.status.tags), len(stream.metadata.annotations))


def is_large(stream: ImageStream) -> bool:
    return size_of(stream) >= sources.MANY_TAGS


class Agenda:
    def __init__(self, stream: ImageStream, followed: Set[str], policy: ImportSettings, hosts: Hosts) -> None:
        self.stream = stream
        self.followed = followed
        self.own = policy.repository(*key_of(stream))
        self.asked = imports.questions(stream, followed, policy)
        self.news = imports.News(stream)
        self.with_head = {entry.tag for entry in stream.status.tags if entry.items}
        self.alias_targets = imports.polled_tags(sources.sources(stream), ())
        self._hosts = hosts
        if is_large(stream):
            # A large one is made off the event loop, so this is the time.
            _ = self._by_image

    def is_for(self, stream: ImageStream | None, followed: Set[str]) -> bool:
        return self.stream is stream and self.followed == followed

    @cached_property
    def _by_image(self) -> dict[str, dict[str, list[ImportQuestion]]]:
        index: dict[str, dict[str, list[ImportQuestion]]] = {}
        for question in self.asked:
            if question.kind in ("push", "image", "rule"):
                repository, tag = notes.split(self._hosts, question.name)
                tag = _ANY_TAG if question.rule else tag or "latest"
                index.setdefault(repository, {}).setdefault(tag, []).append(question)
        return index

    def concerned(self, note: str) -> dict[ImportQuestion, Need]:
        """The questions that a push gives us reason to ask again."""
        repository, tag = notes.split(self._hosts, note)
        by_tag = self._by_image.get(repository, {})
        rules = [] if is_attachment(tag) else by_tag.get(_ANY_TAG, [])
        groups = [by_tag.get(tag, []), rules] if tag else by_tag.values()
        found = {question: self.asked[question] for group in groups for question in group}
        if self.own and tag and notes.split(self._hosts, self.own)[0] == repository:
            found.setdefault(imports.push_question(self.own, tag), UNASKED)
        return found
