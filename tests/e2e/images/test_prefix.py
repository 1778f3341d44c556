"""A cluster registry that is `HOST/PREFIX`, and what a tenant cannot reach through it."""

import json

from tests.e2e.harness import dc, eventually, image_of, stream
from tests.e2e.images.hosted import CONTROLLER
from tests.e2e.images.registries import (
    PASSWORD,
    digests,
    docker_tag,
    notify,
    pull_secret,
    tag_status,
    wait_failure,
    wait_head,
)

INTERNAL = "image-registry.openshift-image-registry.svc:5000"


def test_pushes_below_the_prefix_move_tags_and_create_streams_and_no_others_do(bare_ns, distribution):
    ns, registry = bare_ns, distribution()
    root = f"{registry.host}/acme/apps"
    controller = ns.start_controller(
        f"--registry=http://{registry.host}/v2/Acme/apps/",
        f"--insecure-registries={registry.host}",
        f"--registry-alias={INTERNAL}={root}",
        "--poll-seconds=1e8",
        "--create-streams",
    )
    token = ns.sandbox.token("webhook")
    registry.start(controller.webhook_url, token)
    outside = [f"{prefix}{ns.name}/stray:latest" for prefix in ("", "acme/", "acme/apps2/", "x/acme/apps/")]
    answer = notify(controller.webhook_url, token, *(f"{registry.host}/{name}" for name in outside))
    assert answer.json()["result"] == "ignored"

    first = registry.push(ns, f"acme/apps/{ns.name}/web:latest")
    wait_head(ns, "web:latest", first)
    assert [found["status"]["dockerImageRepository"] for found in ns.list("is")] == [f"{root}/{ns.name}/web"]
    ns.create(dc("web", tag="web:latest", replicas=0))
    assert image_of(ns.wait_complete("web", 1)) == f"{root}/{ns.name}/web@{first}"

    ns.create(stream("old", tags=[docker_tag("v1", f"{INTERNAL}/{ns.name}/web:latest", scheduled=True)]))
    wait_head(ns, "old:v1", first)
    second = registry.push(ns, f"acme/apps/{ns.name}/web:latest")
    assert image_of(ns.wait_complete("web", 2)) == f"{root}/{ns.name}/web@{second}"
    wait_head(ns, "old:v1", second)

    moved = stream("moved", tags=[docker_tag("v1", f"{INTERNAL}/{ns.name}/web:latest")])
    converted = ns.rollkeeper("convert", "-f", "-", "--rewrite-image", f"{INTERNAL}={root}", input=moved)
    assert f"{root}/{ns.name}/web:latest" in converted.stdout


def test_a_bad_registry_stops_the_start_with_the_fix_and_no_password(bare_ns):
    cases = {
        "https://robot:hunter2@registry.invalid/acme": "takes no credential",
        "http://registry.invalid/acme": "add registry.invalid to --insecure-registries",
    }
    for typed, fix in cases.items():
        result = bare_ns.rollkeeper("run", f"--registry={typed}", check=False)
        assert (result.returncode != 0, fix in result.stderr) == (True, True), result.stderr
        assert "hunter2" not in result.stdout + result.stderr


def test_a_tenant_gains_no_right_from_the_controllers_credential(bare_ns, hosted):
    ns, registry = bare_ns, hosted("ECR")
    me, other, host = ns.name, ns.cluster.namespace(f"{ns.name}-x").name, registry.host
    closed = {
        "neighbour": f"acme/apps/{other}/web",
        "no-namespace": "acme/apps/gone/web",
        "no-prefix": f"{me}/web",
        "half-prefix": f"acme/{me}/web",
        "longer-prefix": f"acme/apps2/{me}/web",
        "glued": f"acme/apps{me}/web",
        "prefix-inside": f"x/acme/apps/{me}/web",
        "namespace-itself": f"acme/apps/{me}",
    }
    secrets = [registry.push(f"{repository}:v1") for repository in closed.values()]
    own = registry.push(f"acme/apps/{me}/web:v1")
    names = {tag: f"{host}/{repository}" for tag, repository in closed.items()}
    names["alias"] = f"{INTERNAL}/{other}/web"
    malformed = {
        "dots": f"{host}/acme/apps/{me}/../{other}/web",
        "percent": f"{host}/acme/apps/{me}/%2e%2e/{other}/web",
        "capitals": f"{host}/ACME/apps/{other}/web",
        "slashes": f"{host}/acme/apps//{other}/web",
    }
    redirects = {
        "to-neighbour": f"/v2/acme/apps/{other}/web",
        "to-outside": f"/v2/acme/apps2/{me}/web",
        "by-dots": f"https://{host}/v2/acme/apps/{me}/by-dots/../../{other}/web",
        "by-percent": f"/v2/acme/apps/{me}/by-percent/manifests/%2e%2e/%2e%2e/%2e%2e%2f{other}/web",
        "by-capitals": f"/v2/ACME/apps/{other.upper()}/web",
        "renamed": f"/v2/acme/apps/{me}/web",
    }
    for tag, target in redirects.items():
        registry.redirects[f"acme/apps/{me}/{tag}"] = f"{target}/manifests/"
        names[tag] = f"{host}/acme/apps/{me}/{tag}"
    ns.start_controller(*registry.flags("acme/apps"), f"--registry-alias={INTERNAL}={host}/acme/apps")
    tags = [docker_tag(tag, f"{name}:v1") for tag, name in (names | malformed).items()]
    ns.create(stream("web", tags=tags))
    ns.create(stream("whole", dockerImageRepository=names["no-prefix"]))

    eventually(lambda: ns.get("is", "web")["status"]["observedGeneration"])
    ns.wait_condition("whole", "ImportSuccess", kind="is", reason="Unauthorized")
    wait_head(ns, "web:v1", own)
    assert digests(ns, "web:renamed") == [own]
    reviewed = {"neighbour", "alias", "to-neighbour"}
    for tag in (names | malformed).keys() - {"renamed"}:
        is_forbidden = tag in reviewed or tag.startswith("by-")
        reason = "Invalid" if tag in malformed else "Forbidden" if is_forbidden else "Unauthorized"
        assert ("system:image-puller" in wait_failure(ns, f"web:{tag}", reason)) == (tag in reviewed)
    assert {user for user, _ in registry.asked} == {CONTROLLER}
    assert [path for _, path in registry.asked if not path.startswith(f"acme/apps/{me}/")] == []
    visible = json.dumps([ns.list("is"), ns.events()])
    assert [secret for secret in (*secrets, PASSWORD) if secret in visible] == []

    # What is outside the prefix is any other registry: it takes a pull secret, and no review.
    registry.accounts["tenant"] = PASSWORD, "acme/apps2/"
    ns.create(pull_secret(host, user="tenant"))
    for tag in ("longer-prefix", "to-outside"):
        wait_head(ns, f"web:{tag}", secrets[list(closed).index("longer-prefix")])


def test_an_auth_file_that_is_of_no_use_is_named_with_the_cause(bare_ns, hosted):
    ns, registry = bare_ns, hosted("GHCR")
    registry.auth_file.write_text(registry.auth_file.read_text().replace(registry.host, "ghrc.invalid"))
    controller = ns.start_controller(*registry.flags("acme"))
    ns.create(stream("web"))
    ns.create(dc(tag="web:latest"))
    eventually(lambda: f"has no credential for {registry.host}" in controller.log())
    registry.auth_file.write_text('{"credsStore": "desktop"}')
    eventually(lambda: "holds no credential" in controller.log())
    controller.stop()
    registry.auth_file.unlink()
    controller.start(wait=False)
    eventually(lambda: not controller.running)
    assert controller.log().endswith("cannot be read: No such file or directory; check the path\n")


def test_insecure_does_not_follow_a_redirect_with_another_hosts_credential(bare_ns, hosted, scripted):
    ns, untrusted, mine = bare_ns, hosted("GHCR"), scripted()
    untrusted.push("acme/web:v1")
    mine.script = lambda request: (
        307,
        {"Location": f"https://{untrusted.host}/v2/acme/web/manifests/v1"},
        b"",
    )
    ns.create(pull_secret(untrusted.host, user=CONTROLLER))
    ns.start_controller(f"--allowed-registries={mine.host},{untrusted.host}")
    ns.create(stream("web", tags=[docker_tag("v1", f"{mine.host}/app:v1", insecure=True)]))
    assert "certificate" in wait_failure(ns, "web:v1", "Unreachable")
    assert untrusted.asked == []


def test_a_tenants_own_server_cannot_redirect_us_past_the_review(bare_ns, hosted, scripted):
    ns, owner = bare_ns, bare_ns.cluster.namespace()
    registry, mine = hosted("Harbor", public="acme/"), scripted()
    digest = registry.push(f"acme/{owner.name}/web:v1")
    target = f"https://{registry.host}/v2/acme/{owner.name}/web/manifests/v1"
    mine.script = lambda request: (307, {"Location": target}, b"")
    ns.start_controller(*registry.flags("acme"), f"--allowed-registries={mine.host}")
    ns.create(stream("web", tags=[docker_tag("v1", f"{mine.host}/app:v1", insecure=True)]))
    assert "system:image-puller" in wait_failure(ns, "web:v1", "Forbidden")
    assert [request for request in registry.requests if owner.name in request.url] == []
    owner.grant("default", cluster_role="system:image-puller", account_namespace=ns.name)
    wait_head(ns, "web:v1", digest)
    assert "conditions" not in tag_status(ns, "web:v1")
    assert (CONTROLLER, f"acme/{owner.name}/web") not in registry.asked
