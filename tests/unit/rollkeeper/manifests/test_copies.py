import pytest

from rollkeeper.manifests import copies
from tests.unit.sample_manifests import changed, config, follows, stream

INTERNAL = "image-registry.openshift-image-registry.svc:5000"
A, B = (f"@sha256:{digit * 64}" for digit in "ab")


def tagged(registry, **tags):
    history = [
        {"tag": tag, "items": [{"dockerImageReference": i} for i in items]} for tag, items in tags.items()
    ]
    status = {"dockerImageRepository": f"{registry}/shop/web", "tags": history}
    return changed(stream(), {"metadata__namespace": "shop", "status": status})


WEB = f"{INTERNAL}/shop/web"
CASES = {
    "a head keeps its tags, and history its digest": (
        tagged(INTERNAL, latest=[WEB + A, WEB + B], prod=[WEB + A]),
        {WEB + A: ["shop/web:latest", "shop/web:prod"], WEB + B: [f"shop/web{B}"]},
    ),
    "a promoted image stays in its repository": (
        tagged(INTERNAL, prod=[f"{INTERNAL}/dev/web{A}"]),
        {f"{INTERNAL}/dev/web{A}": [f"dev/web{A}"]},
    ),
    "a cluster registry with a prefix": (
        tagged(
            "reg.example/acme", latest=[f"reg.example/acme/shop/web{A}"], base=[f"reg.example/other/base{B}"]
        ),
        {f"reg.example/acme/shop/web{A}": ["shop/web:latest"], f"reg.example/other/base{B}": []},
    ),
    "an image by tag": (config(container__image=f"{WEB}:1"), {f"{WEB}:1": ["shop/web:1"]}),
    "a public image": (config(), {"reg.example/app:1": []}),
    "a placeholder": (config(spec__triggers=follows("app")), {}),
    "an injected image": (
        config(spec__triggers=follows("app"), container__image=WEB + A),
        {WEB + A: [f"shop/web{A}"]},
    ),
    "no reference": (config(container__image="https://me:hunter2@reg.example/a"), {}),
}


@pytest.mark.parametrize(("obj", "paths"), CASES.values(), ids=CASES)
def test_where_each_image_goes(obj, paths):
    assert {entry.image: entry.paths for entry in copies.images([obj])} == paths


def test_a_tag_rule_needs_the_tag_that_it_chose_and_not_latest():
    source = {"kind": "DockerImage", "name": WEB}
    rule = {"name": "stable", "from": source, "annotations": {"rollkeeper.io/semver": "^1"}}
    obj = changed(tagged(INTERNAL, stable=[WEB + A]), {"spec": {"tags": [rule]}})
    obj["status"]["tags"][0]["items"][0]["chosenTag"] = "1.4.2"
    assert {entry.image: entry.paths for entry in copies.images([obj])} == {WEB + A: ["shop/web:1.4.2"]}
