"""The registry client on its own, against loopback servers."""

import contextlib
import hashlib
import socket
import ssl

import pytest

from apis import imageref
from controller.images.errors import RegistryError
from controller.images.registry import MANIFEST_TYPES, Credential, Registry, Repository
from controller.serving import StartupError
from controller.settings import RegistrySettings
from rollkeeper.sandbox import images
from tests.e2e.images.hosted import write_chain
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
    assert {request.headers["Authorization"] for request in abroad.requests} == {None}


def signed_in(server, **settings):
    return client(server, registry_ca_file=str(server.ca_file), **settings), app(
        server, ROBOT, insecure=False
    )


async def test_a_challenge_after_a_redirect_is_answered_without_the_credential(scripted, hosted):
    front, mirror = scripted(), hosted("Artifact Registry", public="pub/")
    digest = mirror.push("pub/images/app:v1")
    front.script = lambda r: (
        (307, {"Location": f"https://{mirror.host}/v2/pub/images/app/manifests/v1"}, b"")
        if r.headers["Authorization"] == basic()
        else (401, {"WWW-Authenticate": 'Basic realm="front"'}, b"")
    )
    async with client(front, mirror) as registry:
        for _ in range(3):
            assert await registry.digest(app(front, ROBOT), "v1") == digest
    assert [r.scopes for r in mirror.requests if r.path == "/token"] == [["repository:pub/images/app:pull"]]
    assert basic() not in {request.headers["Authorization"] for request in mirror.requests}
    assert {request.headers["Authorization"] for request in front.requests} == {None, basic()}


async def test_the_scope_of_a_challenge_is_asked_for_too_but_only_to_pull(scripted):
    server = scripted()
    digest = server.push()
    challenge = 'Bearer realm="/token",scope="repository:virtual/team/app:pull,push aws"'

    def script(request):
        if request.path == "/token":
            return 200, {}, {"token": "+".join(request.scopes)}
        is_enough = "repository:virtual/team/app:pull+aws" in (request.headers["Authorization"] or "")
        return None if is_enough else (401, {"WWW-Authenticate": challenge}, b"")

    server.script = script
    async with client(server) as registry:
        assert await registry.digest(app(server, ROBOT), "latest") == digest


@pytest.mark.parametrize("challenge", ['Basic realm="harbor"', ""], ids=["a Basic challenge", "no challenge"])
async def test_a_stale_token_is_replaced_whatever_challenge_it_meets(hosted, challenge):
    server = hosted("Harbor", stale_challenge=challenge)
    server.accounts[USER] = PASSWORD, ""
    digest = server.push("team/app:v1")
    registry, repository = signed_in(server)
    async with registry:
        for _ in range(2):
            assert await registry.digest(repository, "v1") == digest
            server.tokens.clear()
    assert [r.path for r in server.requests if r.headers["Authorization"] == basic()] == ["/token"] * 2


@pytest.mark.parametrize("scheme", ["Bearer", "Basic"])
@pytest.mark.parametrize("is_right", [True, False], ids=["right password", "wrong password"])
async def test_a_refused_repository_is_told_from_a_refused_credential(hosted, scheme, is_right):
    server = hosted("Quay", scheme=scheme)
    server.accounts[USER] = PASSWORD if is_right else "changed", ""
    registry, repository = signed_in(server)
    async with registry:
        with pytest.raises(RegistryError) as caught:
            await registry.digest(repository, "v1")
    assert caught.value.reason == "Unauthorized"
    assert ("absent or unreadable" if is_right else "was refused") in caught.value.message
    assert caught.value.hidden_from == ((repository.account,) if is_right else ())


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


@pytest.fixture
def local_names(monkeypatch):
    """Every name is the loopback address, and no name server is asked."""
    real = socket.getaddrinfo
    monkeypatch.setattr(
        socket, "getaddrinfo", lambda _, *args, **options: real("127.0.0.1", *args, **options)
    )


@pytest.mark.parametrize(
    ("name", "no_proxy", "is_proxied"),
    [
        pytest.param("eu.registry.test", "", True, id="no exception"),
        pytest.param("eu.registry.test", "10.0.0.0/8, *.registry.test", False, id="a starred domain"),
        pytest.param("eu.registry.test", "registry.test", False, id="a bare domain"),
        pytest.param("registry.test", ".registry.test", True, id="a dot means only below"),
        pytest.param("eu.registry.test", "eu.registry.test:1", True, id="another port"),
        pytest.param("127.0.0.1", "", False, id="loopback"),
    ],
)
async def test_proxies_are_chosen_by_gos_rule(scripted, monkeypatch, local_names, name, no_proxy, is_proxied):
    server, proxy = scripted(), scripted()
    server.host = f"{name}:{server.server_port}"
    direct, proxied = server.push(), proxy.push()
    for variable in ("HTTP_PROXY", "HTTPS_PROXY"):
        monkeypatch.setenv(variable, f"http://{USER}:secret@{proxy.host}")
    monkeypatch.setenv("NO_PROXY", no_proxy)
    async with client(server) as registry:
        assert await registry.digest(app(server), "latest") == (proxied if is_proxied else direct)
    seen = [(r.method, r.url, r.headers["Proxy-Authorization"]) for r in proxy.requests]
    through = [("CONNECT", server.host), ("HEAD", f"http://{server.host}/v2/team/app/manifests/latest")]
    assert seen == [(*request, basic(password="secret")) for request in through if is_proxied]


@pytest.mark.parametrize(("password", "cause"), [("wrong", "refused our login"), ("1#2", "percent-encode")])
async def test_a_proxys_login_is_named_as_the_cause(scripted, monkeypatch, local_names, password, cause):
    server, proxy = scripted(), scripted()
    server.host, proxy.script = f"registry.test:{server.server_port}", lambda request: (407, {}, b"")
    for variable in ("HTTP_PROXY", "HTTPS_PROXY"):
        monkeypatch.setenv(variable, f"http://localhost:{password}@{proxy.host}")
    async with client(server) as registry:
        with fails("Unreachable", cause):
            await registry.digest(app(server), "latest")


async def test_a_socks_proxy_is_named_as_the_cause_and_not_spoken_to(scripted, monkeypatch, local_names):
    server, proxy = scripted(), scripted()
    server.host = f"registry.test:{server.server_port}"
    monkeypatch.setenv("HTTPS_PROXY", f"socks5://{USER}:secret@{proxy.host}")
    async with client(server) as registry:
        with fails("Unreachable", "HTTPS_PROXY must be an http:// or https:// proxy"):
            await registry.digest(app(server), "latest")
    assert proxy.requests == server.requests == []


@pytest.mark.parametrize(("trusted", "is_accepted"), [("root", True), ("issuer", True), ("other", False)])
async def test_any_authority_of_a_chain_will_do_without_key_identifiers(
    scripted, tmp_path, monkeypatch, trusted, is_accepted
):
    def strict_context(create=ssl.create_default_context):
        """As Python 3.13 makes it, less its partial chains."""
        context = create()
        context.verify_flags = ssl.VERIFY_X509_STRICT
        return context

    monkeypatch.setattr(ssl, "create_default_context", strict_context)
    server = scripted(tls=write_chain(tmp_path))
    digest = server.push()
    async with client(server, registry_ca_file=str(tmp_path / f"{trusted}.crt")) as registry:
        with contextlib.nullcontext() if is_accepted else fails("Unreachable", "--registry-ca-file"):
            assert await registry.digest(app(server, insecure=False), "latest") == digest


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
        {"registry": "registry.invalid/team:v1"},
        {"allowed_registries": ("registry.invalid/path",)},
        {"insecure_registries": ("a b",)},
        {"registry_ca_file": __file__},
    ],
    ids=lambda settings: next(iter(settings)),
)
async def test_a_bad_setting_names_its_flag(settings):
    with pytest.raises(StartupError, match="--" + next(iter(settings)).replace("_", "-")):
        Registry(RegistrySettings(**settings))
