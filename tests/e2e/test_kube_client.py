"""The API client and its paginated lists, against the real API server."""

import asyncio

import pytest

from apis.meta import Object
from controller.kube import client as client_module
from controller.kube import watcher
from controller.kube.client import Client
from controller.kube.connection import connect
from controller.kube.informer import Informers
from controller.kube.resources import Resource
from tests.e2e.harness import eventually

CONFIG_MAPS = Resource("", "v1", "configmaps", "ConfigMap")
NAMES = [f"item-{number}" for number in range(7)]


def item(name):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "labels": {"paged": "yes"}}}


@pytest.fixture
def proxy(bare_ns, monkeypatch):
    for module in (client_module, watcher):
        monkeypatch.setattr(module, "PAGE_SIZE", 3)
    for name in NAMES:
        bare_ns.create(item(name))
    return bare_ns.cluster.proxy()


@pytest.fixture
async def client(bare_ns, proxy):
    kubeconfig = bare_ns.cluster.kubeconfig(bare_ns.client.token, server=proxy.url)
    async with Client(connect(str(kubeconfig))) as opened:
        yield opened


def is_later_page(request):
    return "continue" in request.query


async def test_a_list_is_one_snapshot_across_its_pages(bare_ns, proxy, client):
    proxy.before(lambda _: bare_ns.delete("configmap", NAMES[-1]), where=is_later_page)
    found = await client.list_all(CONFIG_MAPS, bare_ns.name, Object, labels="paged")
    assert [obj.metadata.name for obj in found] == NAMES
    assert len(proxy.requests) == 3


async def test_a_cache_starts_over_when_a_page_expires_and_misses_no_later_change(bare_ns, proxy, client):
    def change(_):
        bare_ns.delete("configmap", NAMES[0])
        bare_ns.create(item("added"))

    expired = proxy.answer(410, where=is_later_page)
    proxy.before(change, where=is_later_page, nth=2)
    informers = Informers(client, namespaces=(bare_ns.name,), shard_selector="", timeout_seconds=45)
    cache, added = informers.add(CONFIG_MAPS, Object, selector="paged"), []
    cache.listen(lambda old, new: old or added.append(new.metadata.name))
    running = asyncio.create_task(informers.run())
    try:
        await asyncio.to_thread(eventually, lambda: "added" in added)
        assert informers.synced.is_set() and expired.hits == 1
        assert sorted(added) == ["added", *NAMES]
        assert sorted(obj.metadata.name for obj in cache) == ["added", *NAMES[1:]]
    finally:
        running.cancel()
        await asyncio.wait([running])
