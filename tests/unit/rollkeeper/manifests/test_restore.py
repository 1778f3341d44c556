import msgspec

from apis.imagestream import ImageStream
from rollkeeper.manifests import restore
from tests.unit.sample_manifests import changed, stream
from triggers import imports

HEAD = {
    "dockerImageReference": "reg.example/db@sha256:" + "a" * 64,
    "image": "sha256:" + "a" * 64,
    "generation": 40,
}


def test_only_a_tag_without_a_head_is_imported_after_a_restore():
    tags = [
        {"name": name, "from": {"kind": "DockerImage", "name": f"reg.example/db:{name}"}}
        for name in ("15", "16")
    ]
    exported = changed(stream(*tags), {"status__tags": [{"tag": "15", "items": [HEAD]}, {"tag": "16"}]})
    status = restore.stream_status(exported, generation=2)

    # The importer may look at the stream after its status is written and before its spec is.
    early = msgspec.convert(changed(stream(), {"metadata__generation": 1, "status": status}), ImageStream)
    status = msgspec.to_builtins(imports.advance(early, {}, (), imports.Policy(), now=0))
    restored = msgspec.convert(changed(exported, {"metadata__generation": 2, "status": status}), ImageStream)

    assert [question.tag for question in imports.questions(restored, (), imports.Policy())] == ["16"]
    assert restored.head("15").image == HEAD["image"]
