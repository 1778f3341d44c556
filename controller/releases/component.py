"""ReleaseRules, as the manager and the other components see them."""

import asyncio

from apis.releaserule import StoredRule
from controller.kube import resources
from controller.kube.client import Client
from controller.kube.informer import Informers
from controller.releases.collector import HoldCollector
from controller.releases.rulebook import Rulebook
from controller.releases.statuses import RuleStatuses
from controller.releases.verdicts import SignatureBook
from controller.settings import Settings


class Releases:
    def __init__(self, settings: Settings, client: Client, writer: Client, informers: Informers) -> None:
        home = settings.lease_namespace or client.connection.namespace
        rules = home_rules = informers.add(resources.RULES, StoredRule)
        self._home: Informers | None = None
        if settings.shard_selector or not informers.follows(home):
            seconds = settings.watch_timeout_seconds
            self._home = Informers(client, namespaces=(home,), shard_selector="", timeout_seconds=seconds)
            home_rules = self._home.add(resources.RULES, StoredRule, label="sharedreleaserules")
        self.synced = (self._home or informers).synced
        """Without the rules of our own namespace, a freeze of the whole cluster would go unseen."""
        self.book = Rulebook(client, rules, home_rules, home, may_list_namespaces=not settings.namespaces)
        self.signatures = SignatureBook(settings.poll_seconds)
        self.holds = HoldCollector(self.book, lambda: writer.may_write)
        self._statuses = RuleStatuses(self.book, writer)

    async def serve(self) -> None:
        if self._home:
            await self._home.run()

    async def lead(self) -> None:
        try:
            with self.holds.exposed():
                async with asyncio.TaskGroup() as group:
                    group.create_task(self._statuses.lead())
                    group.create_task(self.book.follow_labels())
        finally:
            self.signatures.close()
