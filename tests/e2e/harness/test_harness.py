"""The fault proxy and the accounts that other tests rely on."""

import json

import pytest
import urllib3

from rollkeeper.sandbox.client import Client
from tests.e2e.harness import ApiError, dc, eventually, pages
from tests.e2e.harness.objects import Objects


def config_map(name):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}}


@pytest.fixture
def proxy(bare_cluster):
    return bare_cluster.proxy()


@pytest.fixture
def proxied(bare_ns, proxy):
    return Objects(Client(proxy.url, bare_ns.client.ca_file, bare_ns.client.token), bare_ns.name)


def test_an_injected_answer_is_not_forwarded_but_a_lost_reply_is(bare_ns, proxy, proxied):
    proxy.answer(429, write=True)
    with pytest.raises(ApiError, match="429"):
        proxied.create(config_map("a"))
    assert proxied.find("configmap", "a") is None
    proxy.lose_reply(method="POST", path="/configmaps$")
    with pytest.raises(urllib3.exceptions.ProtocolError):
        proxied.create(config_map("a"))
    assert bare_ns.find("configmap", "a")
    assert [request.status for request in proxy.writes] == [429, 201]


def test_callbacks_surround_the_nth_write(bare_ns, proxy, proxied):
    existed = []
    for hook in (proxy.before, proxy.after):
        hook(lambda _: existed.append(bool(bare_ns.find("configmap", "b"))), write=True, nth=2)
    for name in "abc":
        proxied.create(config_map(name))
    assert existed == [False, True]


def test_requests_are_refused_until_the_rule_is_removed(proxy, proxied):
    rule = proxy.refuse()
    with pytest.raises(urllib3.exceptions.ProtocolError):
        proxied.list("pod")
    rule.remove()
    assert proxied.list("pod") == []


def test_a_stalled_watch_drops_events_and_a_cut_one_breaks(bare_ns, proxy, proxied):
    http = urllib3.PoolManager(ca_certs=str(bare_ns.client.ca_file), retries=False, timeout=60)

    def watch():
        url = f"{proxy.url}{proxied.path('configmap')}?watch=true&fieldSelector=metadata.name=a"
        headers = {"Authorization": f"Bearer {bare_ns.client.token}"}
        return iter(http.request("GET", url, headers=headers, preload_content=False))

    stalled = watch()
    eventually(proxy.stall_watches, equals=1)
    healthy = watch()
    bare_ns.create(config_map("a"))
    assert json.loads(next(healthy))["type"] == "ADDED"
    assert proxy.cut_watches("configmaps") == 2
    with pytest.raises(urllib3.exceptions.HTTPError):
        next(stalled)
    eventually(proxy.open_watches, equals=[])


def test_an_account_has_only_the_rights_it_was_given(bare_ns):
    rule = {"apiGroups": ["apps.openshift.io"], "resources": ["deploymentconfigs"], "verbs": ["list"]}
    reader = bare_ns.as_account("reader", rules=[rule])
    assert bare_ns.create(dc())["apiVersion"] == "apps.openshift.io/direct"
    assert [item["apiVersion"] for item in reader.v1.list("dc")] == ["apps.openshift.io/v1"]
    assert "forbidden" in reader.kubectl("delete", "dc/web", check=False).stderr
    assert "dc/web" in bare_ns.cluster.dump()


def test_a_tests_own_controller_runs_behind_the_proxy_and_comes_back_after_a_kill(bare_ns, proxy):
    controller = bare_ns.start_controller("--lease-seconds=5", proxy=proxy)
    eventually(lambda: [r for r in proxy.requests if "/leases" in r.path and r.status == 201])
    assert controller.metrics()
    controller.kill()
    assert controller.exit_code == -9
    controller.start()
    controller.freeze()
    controller.stop(grace_seconds=60)
    assert controller.exit_code == 0


def test_a_script_finds_the_sandboxs_tools_and_stops_at_its_first_failure(bare_ns):
    script = "helm env HELM_NAMESPACE; helm env HELM_DATA_HOME; echo $REGISTRY; rollkeeper --help > help.txt"
    home = bare_ns.cluster.directory
    assert bare_ns.shell(script).stdout.split() == [
        bare_ns.name,
        str(home / "helm"),
        bare_ns.sandbox.registry,
    ]
    assert "sandbox" in (home / "help.txt").read_text()
    failed = bare_ns.shell("false | cat; echo reached", check=False)
    assert (failed.returncode, failed.stdout) == (1, "")


def test_a_pages_blocks_are_chosen_by_heading_and_language(tmp_path, monkeypatch):
    monkeypatch.setattr(pages, "DOCS", tmp_path)
    text = "# Top\n## One\n```sh\n# Two\n```\n### Inner\n```yaml\nb\n```\n"
    text += "## Two\n1. Do:\n\n   ```sh\n   c\n   ```\n"
    (tmp_path / "page.md").write_text(text)
    assert pages.blocks("page", "One") == ["# Two\n", "b\n"]
    assert pages.blocks("page", language="sh") == ["# Two\n", "c\n"]
    with pytest.raises(AssertionError, match="no yaml block under 'Two'"):
        pages.blocks("page", "Two", "yaml")
