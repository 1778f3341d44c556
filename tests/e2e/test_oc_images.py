"""`oc tag`, `oc import-image`, and the commands for streams and their tags."""

from tests.e2e.harness import dc, eventually, image_of, image_trigger, stream
from tests.e2e.harness.oc import Shell, rolled


def heads(ns, name="web"):
    tags = ns.get("is", name)["status"].get("tags", ())
    return {entry["tag"]: entry["items"][0]["image"] for entry in tags if entry.get("items")}


def test_tag_copies_aliases_and_deletes(ns):
    oc = Shell(ns)
    ns.create(stream())
    ns.create(dc(tag="web:prod"))
    first = ns.push()
    ns.wait_tag("web:latest", first)
    oc("tag web:latest web:prod")
    oc("tag --alias web:latest web:edge")
    assert heads(ns) == dict.fromkeys(("edge", "latest", "prod"), first.digest)
    assert image_of(rolled(ns, 1)) == first.reference

    second = ns.push()
    eventually(
        lambda: heads(ns), equals={"edge": second.digest, "latest": second.digest, "prod": first.digest}
    )
    rolled(ns, 1)
    oc("tag web:edge web:prod")
    assert image_of(rolled(ns, 2)) == second.reference
    oc(f"tag web@{first.digest} web:prod")
    assert image_of(rolled(ns, 3)) == first.reference

    rows = oc.table("get istag")
    assert rows[0] == ["NAME", "IMAGE", "REFERENCE", "UPDATED"]
    assert [row[:2] for row in rows[1:]] == [
        ["web:edge", second.reference],
        ["web:latest", second.reference],
        ["web:prod", first.reference],
    ]
    assert oc("get istag/web:prod -o jsonpath={.image.metadata.name}").strip() == first.digest
    oc("annotate istag/web:prod note=approved")
    described = oc("describe istag/web:prod")
    assert first.reference in described and "approved" in described
    assert "years ago" not in described
    assert oc.json(f"get isimage/web@{second.digest[:15]}")["image"]["metadata"]["name"] == second.digest
    assert "not found" in oc(f"get isimage/web@sha256:{'0' * 64}", fails=True)
    assert "tagged from web@sha256" in oc("describe is/web")
    assert sorted(oc.table("get is")[1][2].split(",")) == ["edge", "latest", "prod"]

    oc("tag -d web:edge")
    oc("delete istag/web:prod")
    assert heads(ns) == {"latest": second.digest} and not ns.get("is", "web")["spec"].get("tags")
    assert "not found" in oc("get istag/web:prod", fails=True)
    assert "not found" in oc("delete istag/web:prod", fails=True)
    assert image_of(rolled(ns, 3)) == first.reference


def test_tag_across_namespaces(ns):
    builds = ns.cluster.namespace()
    builds.create(stream())
    image = builds.push()
    builds.wait_tag("web:latest", image)
    ns.create(dc(tag="web:prod"))
    Shell(builds)(f"tag web:latest {ns.name}/web:prod")
    assert heads(ns) == {"prod": image.digest}
    assert image_of(rolled(ns, 1)) == image.reference


def test_import_image(ns):
    oc = Shell(ns)
    first = ns.push("vendor:stable")
    repository = first.tagged.removesuffix(":stable")
    ns.create(dc(tag="web:stable"))
    assert first.digest in oc(f"import-image web:stable --from={first.tagged} --confirm")
    assert image_of(rolled(ns, 1)) == first.reference
    oc("import-image web:stable")
    rolled(ns, 1)
    second = ns.push("vendor:stable")
    oc("import-image web:stable --scheduled")
    assert heads(ns) == {"stable": second.digest}
    assert ns.get("is", "web")["spec"]["tags"][0]["importPolicy"]["scheduled"]
    assert image_of(rolled(ns, 2)) == second.reference

    assert "does not exist" in oc(f"import-image web:gone --from={repository}:gone --confirm", fails=True)
    assert heads(ns) == {"stable": second.digest}

    oc(f"import-image mirror --from={repository} --all --confirm")
    assert heads(ns, "mirror") == {"stable": second.digest}
    third = ns.push("vendor:next")
    oc("import-image mirror --all")
    assert heads(ns, "mirror") == {"next": third.digest, "stable": second.digest}
    rolled(ns, 2)


def test_streams_are_created_applied_patched_and_deleted(ns, monkeypatch):
    oc = Shell(ns)
    image = ns.push("vendor:1")

    def tags(*names):
        return [{"name": name, "from": {"kind": "DockerImage", "name": image.tagged}} for name in names]

    def stored():
        return sorted(tag["name"] for tag in ns.get("is", "web")["spec"]["tags"])

    oc("create imagestream web")
    oc("apply -f -", input=stream(tags=tags("a", "b")))
    oc("patch is/web -p", {"spec": {"tags": tags("c")}})
    oc("apply -f -", input=stream(tags=tags("a")))
    assert stored() == ["a", "c"]
    oc("replace -f -", input=stream(tags=tags("d")))
    monkeypatch.setenv("KUBE_EDITOR", "sed -i s/local:.false/local:\\ true/")
    oc("edit is/web")
    assert stored() == ["d"] and ns.get("is", "web")["spec"]["lookupPolicy"] == {"local": True}
    assert "spec.tags[0].name" in oc("apply -f -", input=stream(tags=tags("-x")), fails=True)
    labelled = {"apiVersion": "image.openshift.io/v1", "kind": "ImageStreamTag", "tag": tags("e")[0]}
    oc("apply -f -", input=labelled | {"metadata": {"name": "web:e", "labels": {"template": "shop"}}})
    assert stored() == ["d", "e"]
    assert "label the ImageStream" in oc("label istag/web:e app=web", fails=True)
    oc("delete is/web")
    assert ns.find("is", "web") is None


def test_a_retargeted_trigger_waits_for_its_new_tag(ns):
    oc = Shell(ns)
    ns.create(dc(image="", triggers=[image_trigger("test:v1")]))
    first, second = ns.push("vendor:1"), ns.push("vendor:2")
    oc(f"tag --source=docker {first.tagged} test:v1")
    assert image_of(rolled(ns, 1)) == first.reference
    oc("set triggers dc/web --remove-all")
    oc("set triggers dc/web --from-image=test:v2 --auto -c app")
    assert ns.settle()["status"]["latestVersion"] == 1
    oc(f"tag --source=docker {second.tagged} test:v2")
    assert image_of(rolled(ns, 2)) == second.reference


def test_a_tag_that_a_hook_wrote_is_readable(ns):
    image = ns.push("vendor:1")
    target = {"kind": "ImageStreamTag", "name": "sample:deployed"}
    post = {"failurePolicy": "Abort", "tagImages": [{"containerName": "app", "to": target}]}
    ns.create(dc(image=image.tagged, strategy="Recreate", test=True, params={"post": post}))
    rolled(ns, 1)
    ns.wait_tag("sample:deployed", image)
    assert Shell(ns).json("get istag/sample:deployed")["tag"]["from"]["name"] == image.tagged
