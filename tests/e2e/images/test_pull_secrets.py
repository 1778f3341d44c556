"""Which credential is tried, and registries that do not say whether a repository exists."""

from tests.e2e.harness import dc, eventually, image_of, stream
from tests.e2e.images.registries import (
    PASSWORD,
    digests,
    docker_tag,
    pull_secret,
    wait_failure,
    wait_head,
    wait_lookups,
)

PROMOTED = "sha256:" + "a" * 64
PROMOTION = docker_tag("prod", f"registry.invalid/app@{PROMOTED}") | {"reference": True}


def test_every_secret_is_tried_and_the_one_that_worked_is_remembered(bare_ns, hosted):
    ns, registry = bare_ns, hosted("GHCR", closed=404, bad_login=400)
    first = registry.push("team/app:v1")
    registry.accounts |= {"a": (PASSWORD, "other/"), "c": (PASSWORD, "other/"), "e": (PASSWORD, "team/")}
    for user in "abcde":
        ns.create(pull_secret(registry.host, name=user, user=user))
    controller = ns.start_controller(
        "--registry=",
        f"--allowed-registries={registry.host}",
        f"--registry-ca-file={registry.ca_file}",
        "--import-seconds=0.1",
    )
    ns.create(stream("web", tags=[docker_tag("v1", f"{registry.host}/team/app:v1", scheduled=True)]))
    wait_head(ns, "web:v1", first)
    wait_lookups(controller, "image", 3)
    users = [user for user, _ in registry.asked]
    assert (users[:2], set(users[2:])) == (["a", "c"], {"e"})
    assert sum(request.path == "/token" for request in registry.requests) == 5

    registry.accounts |= {"c": (PASSWORD, "team/"), "e": (PASSWORD, "other/")}
    wait_head(ns, "web:v1", registry.push("team/app:v1"))
    registry.accounts.clear()
    registry.tokens.clear()
    assert "check the pull secret" in wait_failure(ns, "web:v1", "Unauthorized")


def test_the_first_push_to_a_repository_that_was_refused_moves_the_tag(bare_ns, hosted):
    ns, registry = bare_ns, hosted("Harbor")
    controller = ns.start_controller(*registry.flags("acme"), "--poll-seconds=0.1", "--webhook-token-file=")
    ns.create(stream("web", tags=[PROMOTION]))
    ns.create(dc("web", tag="web:prod", replicas=0))
    ns.create(stream("api"))
    ns.create(dc("api", tag="api:latest", replicas=0))
    assert "absent or unreadable" in wait_failure(ns, "api:latest", "Unauthorized")
    ns.wait_complete("web", 1)
    eventually(lambda: ns.get("is", "web")["status"]["observedTags"][0]["baseline"])

    controller.kill()
    pushed = {app: registry.push(f"acme/{ns.name}/{app}") for app in ("web:prod", "api:latest")}
    ns.start_controller(*registry.flags("acme"), "--no-leader-elect", "--webhook-token-file=")
    assert image_of(ns.wait_complete("web", 2)).endswith(pushed["web:prod"])
    assert image_of(ns.wait_complete("api", 1)).endswith(pushed["api:latest"])


def test_an_old_image_that_a_new_credential_reveals_undoes_no_promotion(bare_ns, hosted):
    ns, registry = bare_ns, hosted("Quay")
    old = registry.push(f"acme/{ns.name}/web:prod")
    ns.start_controller(*registry.flags("acme", auth_file=False), "--poll-seconds=0.1")
    ns.create(stream("web", tags=[PROMOTION]))
    ns.create(dc("web", tag="web:prod", replicas=0))
    eventually(lambda: ns.get("is", "web")["status"]["observedTags"][0]["baseline"])
    registry.accounts["tenant"] = PASSWORD, "acme/"
    ns.create(pull_secret(registry.host, user="tenant"))
    eventually(lambda: ns.get("is", "web")["status"]["observedTags"][0]["pushed"], equals=old)
    assert digests(ns, "web:prod") == [PROMOTED]
    wait_head(ns, "web:prod", registry.push(f"acme/{ns.name}/web:prod"))
