"""Spec tags that follow the best tag of a repository."""

from apis.imagestream import IMPORT_INTERVAL, SEMVER, TAG_ORDER, TAG_PATTERN
from controller.images.registry import MAX_TAGS
from tests.e2e.harness import eventually, image_of, pages, stream
from tests.e2e.images.registries import docker_tag, notify, stream_tag, tag_status, wait_failure, wait_head

EXAMPLE = pages.DOCS.parent / "examples" / "version-range.yaml"


def ruled(name, repository, annotations):
    return docker_tag(name, repository) | {"annotations": annotations}


def chosen(ns, name):
    return [item.get("chosenTag") for item in tag_status(ns, name).get("items", [])]


def test_the_example_and_the_commands_of_its_page(ns):
    [manifest] = pages.blocks("versions", language="yaml")
    assert EXAMPLE.read_text().endswith(manifest)
    (copy := ns.cluster.directory / "examples" / EXAMPLE.name).parent.mkdir()
    copy.write_text(manifest.replace("registry.example.com/shop/web", f"{ns.sandbox.registry}/{ns.name}/app"))
    images = {tag: ns.push(f"app:{tag}") for tag in ("1.10.0", "1.9.0", "2.0.0", "latest")}
    start, upgrade = pages.blocks("versions", language="sh")

    assert ns.shell(start).stdout.endswith("\n1.10.0")
    assert image_of(ns.wait_complete("web", 1)) == images["1.10.0"].reference
    # The next poll is far off, so this is the webhook.
    ns.wait_tag("web:stable", ns.push("app:1.11.0"))
    ns.shell(upgrade)
    assert chosen(ns, "web:stable") == ["2.0.0", "1.11.0", "1.10.0"]


def test_a_tag_goes_down_only_when_its_rule_is_edited(ns):
    repository = f"{ns.sandbox.registry}/{ns.name}/web"
    low, _ = ns.push("web:main-9"), ns.push("web:main-10")
    rule = {TAG_PATTERN: r"^main-(\d+)$", TAG_ORDER: "numerical"}
    tags = [ruled("latest", repository, rule), stream_tag("alias", "latest")]
    ns.create(stream("web", tags=tags))
    eventually(lambda: chosen(ns, "web:alias"), equals=["main-10"])
    ns.push("web:latest")
    again = ns.push("web:main-10")
    ns.wait_tag("web:latest", again)

    ns.crane("delete", again.reference)
    ns.annotate("is", "web", {IMPORT_INTERVAL: "1"})
    assert "main-10 is gone" in wait_failure(ns, "web:latest", "NotFound")
    assert "is gone" in ns.oc("import-image", "web:latest", check=False).stderr
    assert chosen(ns, "web:latest") == ["main-10", "main-10"]
    ns.oc("annotate", "istag", "web:latest", "--overwrite", rf"{TAG_PATTERN}=^main-(\d)$")
    wait_head(ns, "web:alias", low.digest)


def test_no_mistake_and_no_command_turns_a_rule_into_latest(ns):
    repository = f"{ns.sandbox.registry}/{ns.name}/app"
    image, latest = ns.push("app:1.0.0"), ns.push("app:latest")
    ranges = {"stable": "^1", "none": "^3", "typo": "newest"}
    ns.create(stream("web", tags=[ruled(name, repository, {SEMVER: text}) for name, text in ranges.items()]))
    assert "push one, or correct the rule" in wait_failure(ns, "web:none", "NotFound")
    assert "'newest', which is no range" in wait_failure(ns, "web:typo", "Invalid")
    wait_head(ns, "web:stable", image.digest)

    for edit, refusal in ((f"{SEMVER}=one", "is no range"), (f"{SEMVER}-", f"import {repository}:latest")):
        assert refusal in ns.oc("annotate", "istag", "web:stable", "--overwrite", edit, check=False).stderr
    for flags in ((), ("--dry-run",)):
        shown = ns.oc("import-image", "web:stable", *flags).stdout
        assert image.digest in shown and latest.digest not in shown
    assert "which is no range" in ns.oc("import-image", "web:typo", "--dry-run", check=False).stderr
    described = ns.oc("describe", "is", "web").stdout
    assert "push one, or correct the rule" in described and "1.0.0" not in described
    ns.oc("tag", "web:stable", "web:prod")
    assert chosen(ns, "web:prod") == chosen(ns, "web:stable") == ["1.0.0"]
    assert "no longer follows" in ns.oc("tag", "--source=docker", latest.reference, "web:stable").stderr
    assert chosen(ns, "web:stable") == [None, "1.0.0"]


def test_listings_are_paged_shared_bounded_and_read_again_while_they_lag(bare_ns, scripted):
    registry = scripted()
    digest, last_pages = registry.push("1.1.0"), [["1.1.0"]]

    def list_tags(request):
        if not request.path.endswith("/tags/list"):
            return None
        if "last" in request.query:
            return 200, {}, {"tags": last_pages.pop(0) if len(last_pages) > 1 else last_pages[0]}
        tags = [f"1.0.{n}" for n in range(MAX_TAGS + 1 if "huge" in request.path else 600)]
        return 200, {"Link": f'<{request.path}?last={tags[-1]}>; rel="next"'}, {"tags": tags}

    registry.script = list_tags
    controller = bare_ns.start_controller(
        f"--allowed-registries={registry.host}", f"--insecure-registries={registry.host}"
    )
    paths = {"a": "paged", "b": "paged", "c": "huge"}
    tags = [ruled(name, f"{registry.host}/{path}", {SEMVER: "^1"}) for name, path in paths.items()]
    bare_ns.create(stream("web", tags=tags))
    wait_head(bare_ns, "web:a", digest)
    wait_head(bare_ns, "web:b", digest)
    assert "delete old tags" in wait_failure(bare_ns, "web:c", "TooManyTags")
    assert sum(request.path == "/v2/paged/tags/list" for request in registry.requests) == 2

    last_pages[:] = [["1.1.0"], ["1.1.0"], ["1.1.0", "1.2.0"]]
    newer = registry.push("1.2.0")
    notify(
        controller.webhook_url, bare_ns.sandbox.token("webhook"), f"{registry.host}/paged:1.2.0", digest=newer
    )
    wait_head(bare_ns, "web:a", newer)
    wait_head(bare_ns, "web:b", newer)
