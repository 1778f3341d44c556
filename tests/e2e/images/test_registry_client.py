"""The registry client on its own, against loopback servers."""

import contextlib
import hashlib

import pytest

from apis import imageref
from controller.images.errors import RegistryError
from controller.images.registry import MANIFEST_TYPES, Credential, Registry, Repository
from controller.serving import StartupError
from controller.settings import RegistrySettings
from rollkeeper.sandbox import images
from tests.e2e.images.registries import PASSWORD, USER, basic

ROBOT = Credential(USER, PASSWORD)


def client(*servers, **settings):
    return Registry(RegistrySettings(allowed_registries=tuple(s.host for s in servers), **settings))


def app(server, credential=None, *, insecure=True):
    return Repository.of(imageref.parse(f"{server.host}/team/app"), credential, insecure=insecure)


@contextlib.contextmanager
def fails(reason, text=""):
    with pytest.raises(RegistryError) as caught:
        yield
    assert (caught.value.reason, text in caught.value.message) == (reason, True), caught.value.message


async def test_a_real_registry_gives_digests_manifests_configs_and_tags(distribution):
    server = distribution().start()
    pushed = {tag: images.push(server.host, "team/app", tag, behavior="crash") for tag in ("a", "b")}
    async with client(server, insecure_registries=(server.host,)) as registry:
        repository = app(server, insecure=False)
        assert await registry.digest(repository, "a") == pushed["a"].digest
        manifest = await registry.manifest(repository, pushed["b"].digest)
        assert (await registry.config(repository, manifest))["config"]["Env"] == ["SANDBOX_BEHAVIOR=crash"]
        assert sorted(await registry.tags(repository)) == ["a", "b"]
        with fails("NotFound", "team/app:c"):
            await registry.digest(repository, "c")


async def test_an_unknown_certificate_needs_a_ca_file_or_insecure(distribution):
    server = distribution(secure=True).start()
    async with client(server) as plain, client(server, registry_ca_file=str(server.ca_file)) as trusting:
        with fails("NotFound"):
            await plain.digest(app(server, ROBOT), "v1")
        with fails("Unreachable", "--registry-ca-file"):
            await plain.digest(app(server, ROBOT, insecure=False), "v1")
        with fails("NotFound"):
            await trusting.digest(app(server, ROBOT, insecure=False), "v1")
        with fails("Unauthorized", "check the pull secret"):
            await trusting.digest(app(server, Credential(USER, "wrong"), insecure=False), "v1")


@pytest.mark.parametrize("head_status", [200, 405], ids=["no digest header", "no HEAD"])
async def test_get_is_the_fallback_and_its_bytes_are_hashed(scripted, head_status):
    server, body = scripted(), b'{ "schemaVersion": 2 }'
    server.script = lambda request: (head_status if request.method == "HEAD" else 200, {}, body)
    async with client(server) as registry:
        assert await registry.digest(app(server), "v1") == f"sha256:{hashlib.sha256(body).hexdigest()}"
    assert [request.method for request in server.requests] == ["HEAD", "GET"]
    assert server.requests[0].headers["Accept"].split(", ") == list(MANIFEST_TYPES)


@pytest.mark.parametrize("field", ["token", "access_token"])
async def test_a_token_is_fetched_once_renewed_when_refused_and_kept_to_its_credential(scripted, field):
    server, realm, valid = scripted(), scripted(), ["t1"]
    digest = server.push()
    challenge = {"WWW-Authenticate": f'Bearer realm="http://{realm.host}/token",service="a,b&c",scope="x:*"'}
    server.script = lambda r: (
        None if r.headers["Authorization"] == f"Bearer {valid[0]}" else (401, challenge, b"")
    )
    realm.script = lambda r: (
        200,
        {},
        {field: valid[0] if r.headers["Authorization"] == basic() else "guest"},
    )
    async with client(server, realm) as registry:
        for _ in range(3):
            assert await registry.digest(app(server, ROBOT), "latest") == digest
        assert [r.query for r in realm.requests] == [
            {"service": "a,b&c", "scope": "repository:team/app:pull"}
        ]
        with fails("Unauthorized"):
            await registry.digest(app(server), "latest")
        valid[0] = "t2"
        assert await registry.digest(app(server, ROBOT), "latest") == digest


async def test_a_redirect_keeps_the_credential_at_home_and_drops_it_abroad(scripted):
    server, abroad = scripted(), scripted()
    digest, challenge = abroad.push(), (401, {"WWW-Authenticate": 'Basic realm="r"'}, b"")

    def script(request):
        if request.headers["Authorization"] != basic():
            return challenge
        target = f"http://user:password@{abroad.host}/latest" if request.path == "/moved" else "/moved"
        return 307, {"Location": target}, b""

    server.script = script
    async with client(server, abroad) as registry:
        assert await registry.digest(app(server, ROBOT), "latest") == digest
        abroad.script = lambda request: (
            401,
            {"WWW-Authenticate": f'Bearer realm="http://{abroad.host}"'},
            b"",
        )
        with fails("Unauthorized"):
            await registry.digest(app(server, ROBOT), "latest")
    assert [request.headers["Authorization"] for request in abroad.requests] == [None, None]


async def test_a_429_pauses_only_that_credential(scripted):
    server = scripted()
    server.script = lambda request: (429, {"Retry-After": "3000"}, b"")
    async with client(server) as registry:
        for tag in ("a", "b"):
            with fails("TooManyRequests"):
                await registry.digest(app(server), tag)
        assert len(server.requests) == 1
        server.script = lambda request: None
        digest = server.push()
        assert await registry.digest(app(server, ROBOT), "latest") == digest


async def test_tag_lists_are_read_to_the_end_or_not_at_all(scripted):
    server, full = scripted(), [f"t{number:04}" for number in range(1000)]
    pages = {
        None: (200, {"Link": '</v2/team/app/tags/list?last=a&n=1>; rel="next"'}, {"tags": ["a"]}),
        "a": (200, {}, {"tags": full}),
        "t0999": (200, {}, {"tags": None}),
    }
    server.script = lambda request: pages[request.query.get("last")]
    async with client(server) as registry:
        assert await registry.tags(app(server)) == ("a", *full)
        pages["t0999"] = 503, {}, b""
        with fails("InternalError", "503"):
            await registry.tags(app(server))


@pytest.mark.parametrize(
    ("answer", "text"),
    [
        pytest.param((200, {}, b"<html>sign in</html>"), "no OCI or Docker v2 manifest", id="a web page"),
        pytest.param((200, {}, b" " * (5 << 20)), "more than 4 MiB", id="too large"),
        pytest.param((302, {"Location": "/again"}, b""), "without end", id="a redirect loop"),
        pytest.param((302, {"Location": "data:text/plain,x"}, b""), "URL", id="a redirect to no HTTP URL"),
        pytest.param((401, {"WWW-Authenticate": 'Bearer realm="http://["'}, b""), "URL", id="a broken realm"),
        pytest.param((500, {}, b"private detail"), "answered 500", id="a server error"),
    ],
)
async def test_a_bad_answer_is_named_but_not_quoted(scripted, answer, text):
    server = scripted()
    server.script = lambda request: answer
    async with client(server) as registry:
        with pytest.raises(RegistryError, match=text) as caught:
            await registry.digest(app(server), "v1")
    assert caught.value.reason == "InternalError"
    assert "private detail" not in caught.value.message


async def test_a_stall_ends_in_a_timeout(scripted):
    server = scripted()
    server.script = server.stall
    async with client(server, registry_timeout_seconds=2) as registry:
        with fails("Timeout", server.host):
            await registry.digest(app(server), "v1")


async def test_the_proxy_variables_are_followed(scripted, monkeypatch):
    server, proxy = scripted(), scripted()
    direct, proxied = server.push(), proxy.push()
    for name in ("HTTP_PROXY", "HTTPS_PROXY"):
        monkeypatch.setenv(name, f"http://{USER}:secret@{proxy.host}")
    async with client(server) as registry:
        assert await registry.digest(app(server), "latest") == proxied
    assert [request.method for request in proxy.requests] == ["CONNECT", "HEAD"]
    assert proxy.requests[1].url == f"http://{server.host}/v2/team/app/manifests/latest"
    assert proxy.requests[1].headers["Proxy-Authorization"] == basic(password="secret")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    async with client(server) as registry:
        assert await registry.digest(app(server), "latest") == direct


@pytest.mark.parametrize("name", ["127.0.0.1", "localhost"])
async def test_by_default_a_loopback_server_is_not_called(scripted, name):
    server = scripted()
    async with Registry(RegistrySettings()) as registry:
        with fails("Forbidden", "not public"):
            await registry.digest(Repository(f"{name}:{server.server_port}", "app", insecure=True), "v1")
    assert server.requests == []


@pytest.mark.parametrize(
    "settings",
    [
        {"registry": "https://registry.invalid"},
        {"registry": "registry"},
        {"allowed_registries": ("registry.invalid/path",)},
        {"insecure_registries": ("a b",)},
        {"registry_ca_file": __file__},
    ],
    ids=lambda settings: next(iter(settings)),
)
async def test_a_bad_setting_names_its_flag(settings):
    with pytest.raises(StartupError, match="--" + next(iter(settings)).replace("_", "-")):
        Registry(RegistrySettings(**settings))
