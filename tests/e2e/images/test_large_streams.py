"""Streams of thousands of tags: what they cost, in counts, and what happens past the limits."""

import pytest

from apis.streamlimits import MAX_SPEC_TAGS
from tests.e2e.harness import ApiError, condition, eventually, stream
from tests.e2e.harness.released import Released
from tests.e2e.images.registries import digests, docker_tag, stream_tag, wait_head, wait_lookups

NO_POLLING = "--poll-seconds=100000000"


def imports(server, count, repository="team/application", **policy):
    names = [f"1.2.{number}" for number in range(count)]
    for name in names:
        server.push(name)
    return [docker_tag(name, f"{server.host}/{repository}:{name}", **policy) for name in names]


def aliases(count, *, chained=False):
    """Of the tag `a0`."""
    return [stream_tag(f"a{number + 1}", f"a{number if chained else 0}") for number in range(count)]


def verbatim(version):
    return docker_tag("a0", f"registry.invalid/app:{version}") | {"reference": True}


def heads(ns, name="web"):
    entries = ns.get("is", name).get("status", {}).get("tags", [])
    return [entry["items"][0]["dockerImageReference"] for entry in entries if entry.get("items")]


def start(ns, server, *flags, **options):
    hosts = f"{server.host},{ns.sandbox.registry}"
    flags = f"--allowed-registries={hosts}", f"--insecure-registries={hosts}", NO_POLLING, *flags
    return ns.start_controller(*flags, **options)


def test_case_70_2000_imports_take_a_request_each_and_share_their_writes(bare_ns, scripted):
    ns, server, proxy = bare_ns, scripted(), bare_ns.cluster.proxy()
    start(ns, server, proxy=proxy)
    ns.create(stream("web", tags=imports(server, 2000)))
    eventually(lambda: ns.get("is", "web")["status"]["observedGeneration"], equals=1)
    assert len(set(heads(ns))) == len(server.requests) == 2000
    assert len(proxy.writes) < 200


def test_case_70_a_poll_without_news_causes_no_pass_over_its_stream(bare_ns, scripted):
    ns, server = bare_ns, scripted()
    controller = start(ns, server, "--import-seconds=5")
    ns.create(stream("web", tags=imports(server, 1500, scheduled=True)))
    eventually(lambda: len(heads(ns)), equals=1500)

    def passes():
        return controller.metrics().total("rollkeeper_reconcile_duration_seconds_count", queue="imagestreams")

    def passes_during_polls():
        before = passes()
        wait_lookups(controller, "image", 750)
        return passes() - before

    version = ns.get("is", "web")["metadata"]["resourceVersion"]
    # The last write, its event and the polls that overlapped it each still bring a pass, at their own time.
    eventually(passes_during_polls, "polls without a pass", equals=0)
    assert passes()
    assert ns.get("is", "web")["metadata"]["resourceVersion"] == version
    wait_head(ns, "web:1.2.700", server.push("1.2.700"))


def test_case_70_the_longest_chain_of_aliases_moves_in_one_write(bare_ns):
    ns, proxy = bare_ns, bare_ns.cluster.proxy()
    ns.start_controller(NO_POLLING, "--registry=", proxy=proxy)
    ns.create(stream("web", tags=[verbatim(1), *aliases(MAX_SPEC_TAGS - 1, chained=True)]))
    eventually(lambda: len(heads(ns)), equals=MAX_SPEC_TAGS)
    assert [write.path for write in proxy.writes if write.status == 200] == [ns.path("is", "web", "status")]


def test_case_71_2000_imports_work_through_the_gateway(ns):
    image = ns.push("source:v1")
    ns.v1.create(stream("web", tags=[docker_tag(f"1.2.{number}", image.tagged) for number in range(2000)]))
    eventually(lambda: heads(ns) == [image.reference] * 2000)
    ns.oc("tag", "web:1.2.7", "web:prod")
    ns.wait_tag("web:prod", image)
    assert not condition(ns.get("is", "web"), "ImportSuccess")


def test_case_71_the_gateway_refuses_a_stream_past_a_limit(ns):
    long_names = [
        docker_tag(f"t{number}", f"registry.invalid/{'a' * 150}:{number}") for number in range(2000)
    ]
    for tags, text in ((aliases(MAX_SPEC_TAGS + 1), "more than 2,500 tags"), (long_names, "1.5 MiB")):
        with pytest.raises(ApiError) as refused:
            ns.v1.create(stream("web", tags=tags))
        assert refused.value.status == 422
        assert text in refused.value.text and "another stream" in refused.value.text
    assert ns.find("is", "web") is None


def test_case_71_a_stream_written_past_the_gateway_says_so_and_can_be_mended(ns):
    tags = [verbatim(1), *aliases(2999)]
    ns.create(stream("web", tags=tags))
    ns.wait_condition("web", "ImportSuccess", kind="is", reason="TooManyTags", containing="2,500")
    eventually(lambda: "2,500" in ns.events("web", reason="ImportFailed")[0]["message"])
    report = " ".join(ns.rollkeeper("doctor", "-n", ns.name, check=False).stdout.split())
    assert "it has 3,000 tags, aliases included, and the limit is 2,500 fix: remove tags" in report
    refused = ns.oc("tag", "web:a0", "web:more", "--alias", check=False)
    assert refused.returncode and "more than 2,500 tags" in refused.stderr
    with pytest.raises(ApiError, match="more than 2,500 tags"):
        ns.v1.patch("is", "web", {"spec": {"tags": [verbatim(1), *aliases(3000)]}})
    assert len(ns.v1.get("is", "web")["spec"]["tags"]) == 3000

    for count in (2800, 10):
        ns.v1.patch("is", "web", {"spec": {"tags": tags[:count]}})
    eventually(lambda: len(heads(ns)), equals=10)
    assert not condition(ns.get("is", "web"), "ImportSuccess")


def test_case_71_a_status_that_etcd_refuses_becomes_a_condition(bare_ns, scripted):
    ns, server = bare_ns, scripted()
    start(ns, server, "--import-seconds=1")
    kept, tags = docker_tag("kept", f"{server.host}/app", scheduled=True), imports(server, 2000, "a" * 200)
    ns.create(stream("web", tags=[kept]))
    wait_head(ns, "web:kept", first := server.push())
    ns.patch("is", "web", {"spec": {"tags": [kept, *tags]}})
    ns.wait_condition("web", "ImportSuccess", kind="is", reason="TooLarge", containing="another stream")
    eventually(lambda: any("too large" in event["message"] for event in ns.events("web")))
    wait_head(ns, "web:kept", second := server.push())
    assert digests(ns, "web:kept") == [second, first]

    ns.patch("is", "web", {"spec": {"tags": [kept, *tags[:10]]}})
    wait_head(ns, "web:kept", server.push())
    eventually(lambda: condition(ns.get("is", "web"), "ImportSuccess"), equals={})


def test_case_71_an_oversized_stream_of_the_last_release_keeps_its_tags_moving(bare_ns, tmp_path):
    ns, count = bare_ns, MAX_SPEC_TAGS + 100
    old = ns.start_controller(NO_POLLING, "--registry=", env=Released(tmp_path).env)
    ns.create(stream("web", tags=[verbatim(1), *aliases(count - 1)]))
    eventually(lambda: len(heads(ns)), equals=count)
    old.stop()

    ns.start_controller(NO_POLLING, "--registry=")
    ns.wait_condition("web", "ImportSuccess", kind="is", reason="TooManyTags")
    assert heads(ns) == ["registry.invalid/app:1"] * count
    ns.patch("is", "web", [{"op": "replace", "path": "/spec/tags/0", "value": verbatim(2)}])
    eventually(lambda: heads(ns) == ["registry.invalid/app:2"] * count)
