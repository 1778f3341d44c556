"""Pushes to the cluster registry: notifications, polling, and what neither may do."""

import pytest

from tests.e2e.harness import dc, eventually, image_of, require, stream
from tests.e2e.images.registries import (
    digests,
    docker_tag,
    notify,
    stream_tag,
    tag_status,
    wait_failure,
    wait_head,
    wait_lookups,
)

NO_POLLING = "--poll-seconds=100000000"
FAST_POLLING = "--poll-seconds=0.1"


def hint(ns, controller, *tags, **options):
    names = [f"{ns.sandbox.registry}/{ns.name}/{tag}" for tag in tags]
    return notify(controller.webhook_url, ns.sandbox.token("webhook"), *names, **options)


def hints_on(ns, name="web"):
    return [key for key in ns.get("is", name)["metadata"].get("annotations", {}) if key.startswith("push.")]


@pytest.fixture
def notified_ns(ns):
    require(ns.sandbox.distribution, "docker-registry, for its notifications")
    return ns


def test_a_crane_push_moves_a_tag_that_nothing_polls(notified_ns):
    ns = notified_ns
    before = ns.push("web:old")
    ns.create(stream("web"))
    ns.wait_tag("web:old", before)
    first = ns.crane_push("web:v1")
    ns.wait_tag("web:v1", first)
    second = ns.crane_push("web:v1")
    status = ns.wait_tag("web:v1", second)["status"]
    assert status["dockerImageRepository"] == f"{ns.sandbox.registry}/{ns.name}/web"
    items = tag_status(ns, "web:v1")["items"]
    assert [item["dockerImageReference"] for item in items] == [second.reference, first.reference]
    assert "v1,old" in ns.kubectl("get", "imagestreams.direct.image.openshift.io").stdout
    eventually(lambda: hints_on(ns), equals=[])


def test_fifty_quick_pushes_end_on_the_last_digest(notified_ns):
    ns = notified_ns
    ns.create(stream("web"))
    ns.create(dc("web", tag="web:latest", replicas=0))
    pushed = [ns.push("web:latest") for _ in range(50)]
    ns.wait_tag("web:latest", pushed[-1])
    eventually(lambda: image_of(ns.revisions("web")[-1]), equals=pushed[-1].reference)
    order = [image.digest for image in reversed(pushed)]
    history = digests(ns, "web:latest")
    assert history == sorted(set(history), key=order.index)
    assert len(history) <= 20


def test_a_push_creates_only_a_stream_that_a_trigger_names(notified_ns):
    ns = notified_ns
    ns.create(dc("web", tag="web:latest"))
    ns.settle("web")
    ns.push("stray:latest")
    image = ns.push("web:latest")
    assert image_of(ns.wait_complete("web", 1)) == image.reference
    assert [found["metadata"]["name"] for found in ns.list("is")] == ["web"]


def test_an_image_that_is_already_there_is_found_without_a_poll_or_a_webhook(bare_ns):
    ns = bare_ns
    controller = ns.start_controller(NO_POLLING, "--create-streams")
    streamless = ns.push("lone:latest")
    ns.create(dc("lone", tag="lone:latest", replicas=0))
    ns.create(stream("web"))
    eventually(lambda: controller.metrics().total("rollkeeper_image_lookups_total", source="listing"))
    image = ns.push("web:latest")
    ns.create(dc("web", tag="web:latest", replicas=0))
    assert image_of(ns.wait_complete("web", 1)) == image.reference

    unasked = ns.push("unasked:v1")
    assert hint(ns, controller, "unasked:v1", "forged:v1").status == 202
    ns.wait_tag("unasked:v1", unasked)
    assert ns.find("is", "forged") is None
    assert image_of(ns.wait_complete("lone", 1)) == streamless.reference


def test_late_repeated_reordered_and_forged_hints_end_at_the_registrys_digest(bare_ns):
    ns = bare_ns
    proxy = ns.cluster.proxy()
    controller = ns.start_controller(NO_POLLING, proxy=proxy)
    first = ns.push("web:latest")
    ns.create(stream("web"))
    ns.create(dc("web", tag="web:latest", replicas=0))
    ns.wait_complete("web", 1)
    skipped, last = ns.push("web:latest"), ns.push("web:latest")
    name = f"{ns.sandbox.registry}/{ns.name}/web:latest"
    assert notify(controller.webhook_url, "wrong", name).status == 401
    seen = len(proxy.writes)
    for digest in (skipped.digest, last.digest, last.digest, first.digest, "sha256:" + "f" * 64):
        assert hint(ns, controller, "web:latest", digest=digest).status == 202
    assert image_of(ns.wait_complete("web", 2)) == last.reference
    stream_writes = [write.path for write in proxy.writes[seen:] if "imagestreams" in write.path]
    assert stream_writes == [ns.path("is", "web", "status")]

    hint(ns, controller, "web:never-pushed")
    eventually(lambda: hints_on(ns), equals=[])
    assert ns.settle("web")["status"]["latestVersion"] == 2
    assert digests(ns, "web:latest") == [last.digest, first.digest]
    assert not tag_status(ns, "web:never-pushed")


def test_a_hint_reaches_the_leader_from_a_standby_and_from_another_shard(bare_ns):
    ns = bare_ns
    ns.start_controller(NO_POLLING)
    ns.create(stream("web"))
    eventually(lambda: ns.get("is", "web")["status"]["observedGeneration"])
    standby = ns.start_controller(NO_POLLING, wait=False)
    other_shard = ns.cluster.namespace().start_controller("--lease-name", ns.name)
    standby.wait_ready()
    for receiver in (standby, other_shard):
        image = ns.push("web:latest")
        assert hint(ns, receiver, "web:latest", digest=image.digest).json()["result"] == "accepted"
        ns.wait_tag("web:latest", image)
        assert receiver.metrics().total("rollkeeper_image_lookups_total") == 0
    eventually(lambda: hints_on(ns), equals=[])
    assert hint(ns, other_shard, "unknown:latest", digest=image.digest).json()["result"] == "ignored"


def test_polling_undoes_no_promotion_or_deletion_and_writes_nothing_when_idle(bare_ns):
    ns = bare_ns
    proxy = ns.cluster.proxy()
    controller = ns.start_controller(FAST_POLLING, proxy=proxy)
    staged, pushed = ns.push("web:staging"), ns.push("web:prod")
    ns.create(stream("web"))
    ns.create(dc("web", tag="web:prod", replicas=0))
    ns.wait_tag("web:staging", staged)
    assert image_of(ns.wait_complete("web", 1)) == pushed.reference

    promotion = stream_tag("prod", f"web@{staged.digest}", kind="ImageStreamImage")
    ns.patch("is", "web", {"spec": {"tags": [promotion]}})
    assert image_of(ns.wait_complete("web", 2)) == staged.reference
    ns.settle("web")
    wait_lookups(controller, "push", 3)
    seen = len(proxy.writes)
    controller.restart()
    wait_lookups(controller, "push", 5)
    assert proxy.writes[seen:] == []
    assert digests(ns, "web:prod") == [staged.digest, pushed.digest]

    newer = ns.push("web:prod")
    ns.wait_tag("web:prod", newer)
    # The same source again, as a hook writes it.
    ns.patch("is", "web", {"spec": {"tags": [promotion | {"generation": 0}]}})
    ns.wait_tag("web:prod", staged)

    ns.patch("is", "web", {"spec": {"tags": []}})
    ns.patch("is", "web", {"status": {"tags": []}}, subresource="status")
    wait_lookups(controller, "push", 5)
    assert not tag_status(ns, "web:prod")
    ns.wait_tag("web:prod", ns.push("web:prod"))


def test_without_webhooks_tags_that_no_trigger_names_are_polled_too(bare_ns):
    ns = bare_ns
    controller = ns.start_controller(FAST_POLLING, "--webhook-token-file=")
    ns.create(stream("web"))
    wait_lookups(controller, "listing", 2)
    for _ in range(2):
        ns.wait_tag("web:staging", ns.push("web:staging"))


def test_case_13_a_two_platform_image_is_pinned_by_its_index(bare_ns):
    ns = bare_ns
    controller = ns.start_controller(FAST_POLLING)
    members = []
    for architecture in ("amd64", "arm64"):
        image = ns.crane_push(f"parts:{architecture}")
        ns.crane("mutate", image.tagged, "--set-platform", f"linux/{architecture}", "-t", image.tagged)
        members += ["-m", image.tagged]
    ns.create(stream("web"))
    ns.create(dc("web", tag="web:latest", replicas=0))
    repository = f"{ns.sandbox.registry}/{ns.name}/web"
    ns.crane("index", "append", *members, "-t", f"{repository}:latest")
    index = ns.crane("digest", f"{repository}:latest").stdout.strip()
    assert index != ns.crane("digest", "--platform=linux/amd64", f"{repository}:latest").stdout.strip()
    assert image_of(ns.wait_complete("web", 1)) == f"{repository}@{index}"
    wait_lookups(controller, "push", 2)
    assert ns.settle("web")["status"]["latestVersion"] == 1
    assert digests(ns, "web:latest") == [index]


def test_each_kind_of_spec_tag_is_imported_or_says_why_not(ns):
    first = ns.push("source:v1")
    ns.create(stream("source"))
    ns.wait_tag("source:v1", first)
    tags = [
        docker_tag("image", first.tagged),
        docker_tag("pinned", first.reference),
        docker_tag("verbatim", "registry.invalid/app:1") | {"reference": True},
        docker_tag("later", f"{ns.sandbox.registry}/{ns.name}/source:later"),
        docker_tag("garbled", "Not An Image"),
        stream_tag("alias", "image"),
        stream_tag("alias-of-alias", "web:alias"),
        stream_tag("copy", "source:v1"),
        stream_tag("by-digest", f"source@{first.digest[7:19]}", kind="ImageStreamImage"),
        stream_tag("orphan", "late:v1"),
    ]
    ns.create(stream("web", tags=tags))
    eventually(lambda: ns.get("is", "web")["status"]["observedGeneration"], equals=1)
    for tag in ("image", "pinned", "alias", "alias-of-alias", "copy", "by-digest"):
        assert tag_status(ns, f"web:{tag}")["items"][0]["dockerImageReference"] == first.reference, tag
    assert tag_status(ns, "web:verbatim")["items"][0]["dockerImageReference"] == "registry.invalid/app:1"
    assert "source:later does not exist" in wait_failure(ns, "web:later", "NotFound")
    assert "whitespace" in wait_failure(ns, "web:garbled", "Invalid")
    assert "late does not exist" in wait_failure(ns, "web:orphan", "NotFound")
    eventually(lambda: len(ns.events("web", reason="ImportFailed")), equals=3)

    second, later = ns.push("source:v1"), ns.push("source:later")
    ns.create(stream("late", tags=[docker_tag("v1", later.tagged)]))
    ns.wait_tag("web:later", later)
    ns.wait_tag("web:orphan", later)
    assert digests(ns, "web:image") == [first.digest]

    ns.patch("is", "web", [{"op": "add", "path": "/spec/tags/0/generation", "value": 0}])
    done = ns.wait_tag("web:alias-of-alias", second)
    assert done["spec"]["tags"][0]["generation"] == tag_status(ns, "web:image")["items"][0]["generation"] > 1
    assert digests(ns, "web:copy") == [first.digest]
    assert "conditions" not in tag_status(ns, "web:later")


def test_a_whole_repository_is_imported(ns):
    pushed = {tag: ns.push(f"source:{tag}") for tag in ("latest", "1.2", "edge")}
    ns.create(stream("web", dockerImageRepository=f"{ns.sandbox.registry}/{ns.name}/source"))
    ns.create(stream("broken", dockerImageRepository=pushed["edge"].tagged))
    for tag, image in pushed.items():
        wait_head(ns, f"web:{tag}", image.digest)
    ns.wait_condition("broken", "ImportSuccess", kind="is", reason="Invalid", containing="remove the tag")
