import msgspec
import pytest

from apis import names, snapshot
from apis.core import Revision
from apis.deploymentconfig import StoredConfig
from apis.meta import ObjectMeta
from apis.snapshot import ResolvedName
from controller.summary import versions
from controller.summary.versions import ImageVersion
from tests.e2e.harness.builders import dc, image_trigger

DIGEST = "sha256:" + "a" * 64
OCI = "org.opencontainers.image"


@pytest.mark.parametrize(
    ("labels", "found"),
    [
        ({f"{OCI}.version": "2", f"{OCI}.revision": "c", "version": "9", "vcs-ref": "x"}, ("2", "c")),
        ({"org.label-schema.version": "2", "org.label-schema.vcs-ref": "c", "version": "9"}, ("2", "c")),
        ({"version": " 2 ", "vcs-ref": "c", "io.openshift.build.commit.id": "x"}, ("2", "c")),
        ({"io.openshift.build.commit.id": "c"}, ("", "c")),
        ({f"{OCI}.version": " ", "org.label-schema.version": 7, "version": "2"}, ("2", "")),
        ({"version": "v" * 5000}, ("v" * 61 + "...", "")),
        ({"name": "web"}, None),
    ],
)
def test_the_labels_in_order(labels, found):
    assert versions.from_labels(labels) == (found and ImageVersion(*found))


@pytest.mark.parametrize(
    ("config", "resolved", "stream"),
    [
        (
            dc(image=f"quay.example/a/b@{DIGEST}", triggers=[image_trigger("api:1", namespace="ci")]),
            {},
            "ci/api",
        ),
        (dc(image="api"), {"app": ResolvedName("api", f"quay.example/a/b@{DIGEST}")}, "shop/api"),
        (dc(image=f"r.example:5000/shop/api:1@{DIGEST}"), {}, "shop/api"),
        (dc(image=f"r.example/other/api@{DIGEST}"), {}, None),
        (dc(image=f"api@{DIGEST}"), {}, None),
        (dc(image="r.example/shop/api:1"), {}, None),
    ],
)
def test_which_stream_is_asked(config, resolved, stream):
    stored = StoredConfig(ObjectMeta("web", "shop"), msgspec.Raw(msgspec.json.encode(config["spec"])))
    revision = Revision(
        ObjectMeta("web-1", "shop", annotations={names.SNAPSHOT: snapshot.encode(stored, resolved)})
    )
    assert versions.stream_images(revision).get("app") == (stream and (*stream.split("/"), DIGEST))
