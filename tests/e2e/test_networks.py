"""Proxies and certificate chains between us and the real API server."""

import asyncio
import socket
import ssl

import msgspec
import pytest
import urllib3
import uvloop
from aiohttp import web

from controller.gateway.relay import Relay
from controller.kube.connection import connect
from controller.kube.errors import Unavailable
from controller.rollouts.prometheus import Prometheus
from controller.settings import Settings
from rollkeeper.sandbox import bootstrap, components
from rollkeeper.sandbox.certificates import FRONT_PROXY_NAME
from rollkeeper.sandbox.ports import free_port
from strategies.checks import Measure
from tests.e2e.harness import dc, pki
from tests.e2e.harness.kubeconfigs import as_kubectl, as_rollkeeper, as_watcher, cluster_of, document, write
from tests.e2e.harness.tunnels import Tunnel

LOGIN, QUOTED_LOGIN = "me:p@ss/word", "me:p%40ss%2Fword"
HOST = "api.corp.test"


@pytest.fixture(autouse=True)
def no_inherited_proxy(monkeypatch):
    for name in ("http_proxy", "https_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)


@pytest.fixture
def resolvable(monkeypatch):
    """Loopback is never proxied, so these tests reach it under another name."""
    resolve = socket.getaddrinfo
    monkeypatch.setattr(
        socket,
        "getaddrinfo",
        lambda host, *rest, **more: resolve("127.0.0.1" if host == HOST else host, *rest, **more),
    )


@pytest.fixture
def far_file(bare_sandbox, tmp_path):
    def make(**fields):
        named = {
            "server": f"https://{HOST}:{bare_sandbox.ports['apiserver']}",
            "tls-server-name": "localhost",
        }
        cluster = cluster_of(bare_sandbox, **named | fields)
        return write(tmp_path / "config", document(cluster, {"token": bare_sandbox.token("admin")}))

    return make


def use_every_pool(connection):
    """The client's, the relay's and a watcher's, with one connection each. The servers run on uvloop."""

    async def relayed():
        relay = Relay(connection)
        try:
            async with relay.open("GET", "/api", params={}) as response:
                return response.status
        finally:
            await relay.aclose()

    assert as_rollkeeper(connection)["username"] == "admin"
    assert (uvloop.run if connection.proxy else asyncio.run)(relayed()) == 200
    assert as_watcher(connection) == "allowed"


@pytest.mark.parametrize("scheme", ["http", "https", "socks5"])
@pytest.mark.parametrize("setting", ["proxy-url", "HTTPS_PROXY"])
def test_every_pool_takes_the_proxy_that_kubectl_takes(bare_ns, far_file, monkeypatch, scheme, setting):
    pair = [bare_ns.sandbox.secret(f"serving.{end}") for end in ("crt", "key")] if scheme == "https" else None
    with Tunnel(scheme, login=LOGIN, pair=pair) as tunnel:
        url = f"{scheme}://{QUOTED_LOGIN}@{tunnel.address}"
        path = far_file(**{"proxy-url": url} if setting == "proxy-url" else {})
        env = (
            {"NO_PROXY": "*"}
            if setting == "proxy-url"
            else {"HTTPS_PROXY": url.removeprefix("http://"), "NO_PROXY": "corp.test:1"}
        )
        assert as_kubectl(bare_ns, env={"KUBECONFIG": path, **env})["username"] == "admin"
        assert set(tunnel.hosts) == {HOST}
        tunnel.hosts.clear()
        for name, value in env.items():
            monkeypatch.setenv(name, value)
        use_every_pool(connect(path))
        assert tunnel.hosts == [HOST] * 3


@pytest.mark.usefixtures("resolvable")
@pytest.mark.parametrize(("no_proxy", "fields"), [("10.0.0.0/8, *.corp.test", {}), ("", {"loopback": True})])
def test_no_pool_takes_the_proxy_to_an_exempt_server(bare_sandbox, far_file, monkeypatch, no_proxy, fields):
    with Tunnel("http") as tunnel:
        monkeypatch.setenv("HTTPS_PROXY", tunnel.address)
        monkeypatch.setenv("NO_PROXY", no_proxy)
        use_every_pool(connect(far_file(server=bare_sandbox.server) if fields else far_file()))
        assert tunnel.hosts == []


@pytest.mark.parametrize("scheme", ["http", "socks5"])
def test_a_failure_at_or_behind_a_proxy_is_named_without_the_password(far_file, scheme):
    with Tunnel(scheme, login=LOGIN) as tunnel:
        failures = [
            (
                "407" if scheme == "http" else "authentication",
                {"proxy-url": f"{scheme}://me:wrongword@{tunnel.address}"},
            ),
            ("onnect", {"proxy-url": f"{scheme}://{QUOTED_LOGIN}@127.0.0.1:{free_port()}"}),
            (
                "other.test",
                {"proxy-url": f"{scheme}://{QUOTED_LOGIN}@{tunnel.address}", "tls-server-name": "other.test"},
            ),
        ]
        for cause, fields in failures:
            connection = connect(far_file(**fields))
            with pytest.raises(
                Unavailable, match=f"through the proxy {scheme}://127.0.0.1.*{cause}"
            ) as by_client:
                as_rollkeeper(connection)
            with pytest.raises(urllib3.exceptions.HTTPError, match=cause) as by_watcher:
                as_watcher(connection)
            assert not any(
                word in f"{by_client.value} {by_watcher.value}" for word in ("wrongword", "p@ss", "p%40ss")
            )


@pytest.mark.usefixtures("resolvable")
@pytest.mark.parametrize(("scheme", "no_proxy"), [("http", ""), ("socks5", ""), ("http", ".corp.test")])
async def test_prometheus_follows_the_same_rules(tmp_path, monkeypatch, scheme, no_proxy):
    async def query(_):
        return web.json_response({"status": "success", "data": {"resultType": "scalar", "result": [0, "7"]}})

    authority, port, answered = pki.intermediate("monitoring"), free_port(), asyncio.Event()
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(*pki.issue(HOST, authority).write(tmp_path / "serving"))
    runner = web.ServerRunner(web.Server(query))
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", port, ssl_context=tls).start()
    with Tunnel(scheme) as tunnel:
        monkeypatch.setenv("https_proxy", f"{scheme}://{tunnel.address}")
        monkeypatch.setenv("no_proxy", no_proxy)
        ca_file, _ = authority.write(tmp_path / "ca")
        settings = Settings(prometheus_url=f"https://{HOST}:{port}", prometheus_ca_file=ca_file)
        prometheus, question = (
            Prometheus(settings, lambda _: answered.set()),
            (("shop", "web"), Measure("up", 1)),
        )
        prometheus.sample(*question)
        await answered.wait()
        sample = prometheus.sample(*question)
        await prometheus.close()
        await runner.cleanup()
    assert (sample.error, sample.values) == ("", (7.0,))
    assert tunnel.hosts == ([] if no_proxy else [HOST])


def test_intermediate_authorities_and_a_socks_proxy_carry_a_whole_rollout(private_ns, tmp_path):
    ns, sandbox = private_ns, private_ns.sandbox
    cluster_ca, front_ca = pki.intermediate("cluster"), pki.intermediate("front")
    front_ca.write(sandbox.secret("front-proxy-ca"))
    pki.issue(FRONT_PROXY_NAME, front_ca).write(sandbox.secret(FRONT_PROXY_NAME))
    serving = ",".join(pki.issue(HOST, cluster_ca).write(tmp_path / "serving"))
    command, server = components.apiserver(sandbox), sandbox.process("apiserver")
    server.kill()
    server.define(
        msgspec.structs.replace(command, argv=[*command.argv, f"--tls-sni-cert-key={serving}"])
    ).start()

    with Tunnel("socks5") as tunnel:

        def kubeconfig(account, authority=cluster_ca):
            cluster = {
                "server": f"https://{HOST}:{sandbox.ports['apiserver']}",
                "certificate-authority": authority.write(tmp_path / f"{account}-ca")[0],
                "proxy-url": f"socks5://{tunnel.address}",
            }
            return write(tmp_path / account, document(cluster, {"token": sandbox.token(account)}))

        flags = "--refresh-seconds=0.2", f"--kubeconfig={kubeconfig('rollkeeper-gateway')}"
        sandbox.process("gateway").define(components.gateway(sandbox, *flags)).start(wait=False)
        ns.start_controller(f"--kubeconfig={kubeconfig('rollkeeper-controller')}")
        bootstrap.wait_for_gateway(ns.client)
        admin = {"KUBECONFIG": kubeconfig("admin")}
        ns.kubectl("create", "-n", ns.name, "-f-", input=dc(), env=admin)
        ns.rollkeeper("status", "web", "-n", ns.name, "--wait", env=admin)
        assert ns.v1.get("dc", "web")["status"]["latestVersion"] == 1

        with pytest.raises(Unavailable, match="CERTIFICATE_VERIFY_FAILED"):
            as_rollkeeper(connect(kubeconfig("admin", pki.intermediate("cluster"))))
