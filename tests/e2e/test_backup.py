"""docs/backup.md: a namespace is lost and restored, with no hook run and no tag lost."""

import re

import pytest

from apis import names
from tests.e2e.harness import ApiError, annotation, condition, dc, eventually, image_of, pages, stream
from tests.e2e.harness.builders import policy, service
from tests.e2e.harness.exactness import hooked_dc
from triggers.restores import RESTORE_LABEL

POLICY = ("rollkeeper.io/v1", "RolloutPolicy")
# In Velero's order: pods early, and then what it has no priority for, by name.
RESOURCES = {
    "pods": "pod",
    "deploymentconfigs.apps.openshift.io": "dc",
    "imagestreams.image.openshift.io": "is",
    "replicationcontrollers": "rc",
    "rolloutpolicies.rollkeeper.io": POLICY,
    "services": "service",
}


def promote(ns, image):
    """What `oc tag web:latest web:prod` writes: a digest that only the stream's history can resolve."""
    ns.wait_tag("web:latest", image)
    tags = [
        {"name": "prod", "from": {"kind": "ImageStreamImage", "name": f"web@{image.digest}"}},
        {"name": "qa", "from": {"kind": "ImageStreamTag", "name": "base:latest"}},
    ]
    ns.patch("is", "web", {"spec": {"tags": tags}})


@pytest.fixture(params=["with the gateway", "without the gateway"])
def shop(request):
    """Revision 3 is a rollback from the promoted image. Every source of a tag now says something else."""
    ns = request.getfixturevalue("ns" if request.param == "with the gateway" else "bare_ns")
    if request.param == "without the gateway":
        ns.start_controller("--poll-all-tags")
    for name in ("web", "base"):
        ns.create(stream(name))
    ns.wait_tag("web:prod", ns.push("web:prod"))
    ns.wait_tag("base:latest", ns.push("base:latest"))
    promote(ns, first := ns.push())
    ns.wait_tag("web:prod", first)
    guard = policy(cutover={"services": ["web"], "keepOldSeconds": 0}, probationSeconds=0)
    for obj in (service(), guard, hooked_dc(tag="web:prod")):
        ns.create(obj)
    ns.wait_complete("web", 1)
    promote(ns, ns.push())
    ns.wait_complete("web", 2)
    ns.rollkeeper("rollback", "web")
    ns.wait_complete("web", 3)
    ns.wait_tag("base:latest", ns.push("base:latest"))
    eventually(lambda: [len(ns.pods(version=version)) for version in (1, 2, 3)], equals=[0, 0, 1])
    return ns


def facts(ns):
    config = ns.settle()
    return {
        "version": config["status"]["latestVersion"],
        "state": [
            condition(config, type).get("status") for type in ("Progressing", "Available", "PolicyValid")
        ],
        "image": image_of(config),
        "holds": annotation(config, names.REJECTED_IMAGES),
        "revisions": (ns.phases(), ns.sizes()),
        "rejected": [annotation(rc, names.REJECTED_BY) for rc in ns.revisions()],
        "policy": (ns.get(POLICY, "web")["spec"], ns.get(POLICY, "web")["status"].get("pinnedServices")),
        "pin": ns.get("service", "web")["spec"]["selector"],
        "tags": {
            entry["tag"]: [item["image"] for item in entry.get("items", ())]
            for entry in imported(ns, "web")["status"].get("tags", ())
        },
    }


def imported(ns, name):
    """The stream, once the importer has heard from the registry and from each spec tag's source."""

    def heard():
        obj = ns.get("is", name)
        assert obj["status"]["observedGeneration"] == obj["metadata"]["generation"]
        seen = {entry["tag"]: entry for entry in obj["status"]["observedTags"]}
        assert seen["latest"]["pushed"]
        assert all(seen[tag["name"]]["baseline"] for tag in obj.get("spec", {}).get("tags", ()))
        return obj

    return eventually(heard, f"the importer to have looked at {name}")


def lose_everything(ns):
    for kind in ("dc", "is", "rc", "pod", POLICY, "service"):
        ns.delete(kind)
    eventually(lambda: [obj for kind in RESOURCES.values() for obj in ns.list(kind)], equals=[])


def hook_pods(ns):
    found = (change.obj["metadata"] for change in ns.recorder.history().changes)
    return {meta["uid"] for meta in found if names.DEPLOYER_POD_FOR in meta.get("labels", {})}


def velero_backup(ns):
    """It restores no pod that has finished."""
    return {
        resource: [obj for obj in ns.v1.list(kind) if obj["status"].get("phase") != "Succeeded"]
        for resource, kind in RESOURCES.items()
    }


def velero_restore(ns, backup, with_status):
    """As slowly as can be: the controller and the importer act on each object before the next comes."""
    for resource, objects in backup.items():
        for obj in objects:
            meta, kind = obj["metadata"], RESOURCES[resource]
            kept = {key: meta[key] for key in ("name", "annotations", "finalizers") if key in meta}
            labels = meta.get("labels", {}) | {"velero.io/backup-name": "shop", RESTORE_LABEL: "shop-1"}
            body = {key: value for key, value in obj.items() if key != "status"}
            body["metadata"] = kept | {"labels": labels}
            ns.v1.create(body)
            if kind == "is":
                imported(ns, meta["name"])
            if kind != "pod":
                ns.settle()
            if resource in with_status:
                eventually(
                    lambda kind=kind, whole=body | {"status": obj["status"]}: put_status(ns, kind, whole)
                )


def put_status(ns, kind, obj):
    version = ns.get(kind, obj["metadata"]["name"])["metadata"]["resourceVersion"]
    try:
        return ns.v1.replace(
            obj | {"metadata": obj["metadata"] | {"resourceVersion": version}}, subresource="status"
        )
    except ApiError as error:
        assert error.status != 409
        raise


def test_each_procedure_brings_back_the_same_revisions_tags_holds_and_policy(shop):
    before, hooks = facts(shop), hook_pods(shop)
    assert (len(hooks), before["rejected"][1], len(before["tags"]["prod"])) == (6, "3", 3)
    assert before["tags"]["prod"][0] in before["holds"]
    backup = velero_backup(shop)
    [back_up], [restore] = (pages.blocks("backup", heading) for heading in ("Back up", "Restore"))
    assert shop.shell(back_up).stderr == ""

    lose_everything(shop)
    shop.shell(restore)
    assert (facts(shop), hook_pods(shop)) == (before, hooks)

    lose_everything(shop)
    command = pages.blocks("backup", "With Velero")[0]
    velero_restore(shop, backup, re.search(r"--status-include-resources (\S+)", command)[1].split(","))
    # While a rollout is held back, the state is Waiting. So Complete shows that none is due.
    shop.rollkeeper("status", "web", "--wait", "--timeout=60s")
    assert (facts(shop), hook_pods(shop)) == (before, hooks)


def test_a_restored_config_with_no_revisions_waits_until_its_label_is_removed(ns):
    config = dc()
    config["metadata"]["labels"] = {RESTORE_LABEL: "shop-1"}
    ns.create(config)
    ns.settle()
    shown = ns.rollkeeper("status", "web").stdout
    assert ("Waiting" in shown, RESTORE_LABEL in shown, ns.revisions()) == (True, True, [])
    ns.shell(pages.blocks("backup", "With Velero")[1])
    ns.wait_complete("web", 1)


def test_an_export_goes_on_where_policies_are_not_served_or_not_readable(private_ns):
    ns = private_ns
    ns.create(dc())
    resources = ["deploymentconfigs", "imagestreams", "replicationcontrollers"]
    rules = [
        {"apiGroups": [names.APPS_GROUP, names.IMAGE_GROUP, ""], "resources": resources, "verbs": ["list"]}
    ]
    limited = ns.as_account("reader", rules=rules).rollkeeper("export")
    assert "kind: DeploymentConfig" in limited.stdout
    assert "RolloutPolicies are left out" in limited.stderr
    assert "ReleaseRules are left out" in limited.stderr
    assert "Notifiers are left out" in limited.stderr

    ours = (f"{plural}.rollkeeper.io" for plural in ("rolloutpolicies", "releaserules", "notifiers"))
    ns.kubectl("delete", "crd", *ours)
    eventually(lambda: names.ROLLKEEPER_GROUP not in ns.kubectl("api-versions").stdout)
    as_on_openshift = ns.rollkeeper("export")
    assert (as_on_openshift.stdout, as_on_openshift.stderr) == (limited.stdout, "")
