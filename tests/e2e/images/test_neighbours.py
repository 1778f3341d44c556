"""What one namespace's look-ups and hints can hold up: by order and counts, never by time.

A request that hangs here does so until the test lets it go, so whatever gets done has passed it.
"""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from controller.images.hints import WRITERS
from controller.images.places import PER_NAMESPACE
from tests.e2e.harness import dc, eventually, stream
from tests.e2e.images.registries import digests, docker_tag, notify, wait_failure, wait_head

NO_POLLING = "--poll-seconds=100000000"
PER_DELIVERY = 200


def start(ns, server, *flags, **options):
    hosts = f"{server.host},{ns.sandbox.registry}"
    return ns.cluster.start_controller(
        f"--allowed-registries={hosts}",
        f"--insecure-registries={hosts}",
        "--registry-timeout-seconds=3600",
        *flags,
        **options,
    )


def asked(server, text):
    return sum(text in request.url for request in server.requests)


def hint(ns, controller, server, *tags, **options):
    names = [f"{server.host}/{ns.name}/{tag}" for tag in tags]
    return notify(controller.webhook_url, ns.sandbox.token("webhook"), *names, **options)


def listing(server):
    return 200, {}, {"tags": list(server.manifests)}


@pytest.mark.parametrize("hangs", ["/v2/stuck/", "/token?scope=repository:stuck"], ids=["manifest", "token"])
def test_case_68_a_hanging_repository_holds_no_other_import_from_its_host(bare_ns, scripted, hangs):
    ns, neighbour, server = bare_ns, bare_ns.cluster.namespace(), scripted()
    pushed = {f"t{number}": server.push(f"t{number}") for number in range(48)}
    held = []

    def script(request):
        is_token = request.path == "/token"
        if not (is_token or "Authorization" in request.headers):
            return 401, {"WWW-Authenticate": f'Bearer realm="http://{server.host}/token"'}, b""
        if (f"/token?scope={request.scopes[0]}" if is_token else request.path).startswith(hangs):
            held.append(request)
            server.stall(request)
        return (200, {}, {"token": "granted"}) if is_token else None

    server.script = script
    start(ns, server, NO_POLLING)
    ns.create(stream("stuck", tags=[docker_tag(tag, f"{server.host}/stuck:{tag}") for tag in pushed]))
    eventually(lambda: len(held), "a lone tenant to take all of its places", equals=PER_NAMESPACE)

    for tenant in (neighbour, ns):
        tenant.create(stream("web", tags=[docker_tag(tag, f"{server.host}/app:{tag}") for tag in pushed]))
        for tag, digest in pushed.items():
            wait_head(tenant, f"web:{tag}", digest)
    assert len(held) == PER_NAMESPACE

    server.released.set()
    for tag, digest in pushed.items():
        wait_head(ns, f"stuck:{tag}", digest)


def test_case_68_a_429_rests_only_the_namespace_that_got_it(bare_ns, scripted):
    ns, neighbour, server = bare_ns, bare_ns.cluster.namespace(), scripted()
    digest, tags = server.push(), [docker_tag("latest", f"{server.host}/app")]
    server.script = lambda request: (429, {"Retry-After": "3000"}, b"")
    start(ns, server, NO_POLLING)
    ns.create(stream("web", tags=tags))
    wait_failure(ns, "web:latest", "TooManyRequests")

    server.script = lambda request: None
    ns.create(stream("other", tags=[docker_tag("latest", f"{server.host}/other")]))
    wait_failure(ns, "other:latest", "TooManyRequests")
    neighbour.create(stream("web", tags=tags))
    wait_head(neighbour, "web:latest", digest)
    assert [request.path for request in server.requests] == ["/v2/app/manifests/latest"] * 2


def test_case_73_hints_of_3000_absent_tags_hold_no_real_push(bare_ns, scripted):
    ns, neighbour, server = bare_ns, bare_ns.cluster.namespace(), scripted()
    answers, first = threading.Semaphore(0), server.push()

    def script(request):
        while "absent" in request.path and not (answers.acquire(timeout=1) or server.released.is_set()):
            pass
        return listing(server) if request.path.endswith("/list") else None

    server.script = script
    controller = start(ns, server, NO_POLLING, f"--registry={server.host}")
    for tenant in (ns, neighbour):
        tenant.create(stream("web"))
        tenant.create(dc("web", tag="web:latest", replicas=0))
        wait_head(tenant, "web:latest", first)
    for offset in range(0, 3000, PER_DELIVERY):
        absent = (f"web:absent{offset + number}" for number in range(PER_DELIVERY))
        assert hint(ns, controller, server, *absent).status == 202
    eventually(lambda: asked(server, "absent"), equals=PER_NAMESPACE)

    second = server.push()
    for tenant in (ns, neighbour):
        assert hint(tenant, controller, server, "web:latest", digest=second).status == 202
    wait_head(neighbour, "web:latest", second)
    assert asked(server, "absent") == PER_NAMESPACE
    # In the same repository, the push needs a place to come free. It does not need 3,000 to.
    answers.release(PER_DELIVERY)
    wait_head(ns, "web:latest", second)
    assert asked(server, "absent") <= PER_DELIVERY + 2 * PER_NAMESPACE


def test_case_73_polls_of_all_tags_take_no_place_of_a_push(bare_ns, scripted):
    ns, server = bare_ns, scripted()
    pushed = {f"old{number}": server.push(f"old{number}") for number in range(40)}
    hanging, held = threading.Event(), []

    def script(request):
        if hanging.is_set() and "/old" in request.path:
            held.append(request)
            server.stall(request)
        return listing(server) if request.path.endswith("/list") else None

    server.script = script
    controller = start(ns, server, "--poll-all-tags", f"--registry={server.host}")
    ns.create(stream("web"))
    eventually(lambda: len(ns.get("is", "web")["status"]["tags"]), equals=len(pushed))
    hanging.set()
    eventually(lambda: len(held), "the polls to take all of their places", equals=PER_NAMESPACE)

    digest = server.push("new")
    assert hint(ns, controller, server, "web:new", digest=digest).status == 202
    wait_head(ns, "web:new", digest)
    assert len(held) == PER_NAMESPACE


def test_case_73_hints_are_written_by_turns_of_their_namespaces(bare_ns, scripted):
    ns, neighbour, server = bare_ns, bare_ns.cluster.namespace(), scripted()
    server.script = lambda request: listing(server) if request.path.endswith("/list") else None
    proxy = ns.cluster.proxy()
    controller = start(ns, server, NO_POLLING, f"--registry={server.host}", proxy=proxy)
    streams = [(ns, f"s{number}") for number in range(3 * WRITERS)] + [(neighbour, "web")]
    for tenant, name in streams:
        tenant.create(stream(name))
    eventually(
        lambda: all(tenant.get("is", name)["status"]["observedGeneration"] for tenant, name in streams)
    )
    eventually(lambda: asked(server, "/list"), equals=len(streams))

    hung = proxy.hang(method="PATCH", path=rf"/{ns.name}/imagestreams/s\d+$", times=None)
    with ThreadPoolExecutor() as pool:
        pool.submit(hint, ns, controller, server, *(f"{name}:v1" for _, name in streams[:-1]))
        eventually(lambda: hung.hits, equals=WRITERS)
        digest = server.push("v1")
        assert hint(neighbour, controller, server, "web:v1", digest=digest).json()["result"] == "accepted"
        wait_head(neighbour, "web:v1", digest)
        assert hung.hits == WRITERS
        assert not digests(ns, "s0:v1")
        controller.kill()
