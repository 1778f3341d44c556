import msgspec
import pytest

from apis.imagestream import ImageStream
from rollkeeper.manifests import export, exported, restore
from tests.unit.sample_manifests import changed, stream
from triggers import imports
from triggers.history import Found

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
    backup = changed(stream(*tags), {"status__tags": [{"tag": "15", "items": [HEAD]}, {"tag": "16"}]})
    status = restore.stream_status(backup, generation=2)

    # The importer may look at the stream after its status is written and before its spec is.
    early = msgspec.convert(changed(stream(), {"metadata__generation": 1, "status": status}), ImageStream)
    status = msgspec.to_builtins(imports.advance(early, {}, (), imports.Policy(), now=0))
    restored = msgspec.convert(changed(backup, {"metadata__generation": 2, "status": status}), ImageStream)

    assert [question.tag for question in imports.questions(restored, (), imports.Policy())] == ["16"]
    assert restored.head("15").image == HEAD["image"]


OLDER = Found("new.example/db@sha256:" + "b" * 64, "sha256:" + "b" * 64)


@pytest.mark.parametrize(
    ("spec_tags", "seen", "tag"),
    [
        pytest.param([], {"pushed": OLDER.digest}, "prod", id="a promotion over an older push"),
        pytest.param([], {"pushed": OLDER.digest}, "gone", id="a deleted tag that the registry still has"),
        pytest.param(
            [{"name": "prod", "from": {"kind": "DockerImage", "name": OLDER.reference}, "reference": True}],
            {"imported": OLDER.reference.replace("new.", "reg."), "pushed": OLDER.digest, "generation": 40},
            "prod",
            id="a push over a spec tag",
        ),
    ],
)
def test_what_a_source_said_before_the_export_is_no_news_after_it(spec_tags, seen, tag):
    status = {"tags": [{"tag": "prod", "items": [dict(HEAD)]}], "observedTags": [{"tag": tag, **seen}]}
    [backup] = export.portable([changed(stream(*spec_tags), {"status": status})], pytest.fail)
    exported.rewrite_images(backup, {"reg.example": "new.example"})
    changes = {"metadata__generation": 2, "status": restore.stream_status(backup, generation=2)}
    restored = msgspec.convert(changed(backup, changes), ImageStream)

    answers = {imports.push_question("new.example/db", tag): imports.Answer(OLDER, 0)}
    after = imports.advance(restored, answers, (), imports.Policy(), now=0)
    assert {entry.tag: [item.image for item in entry.items] for entry in after.tags} == {
        "prod": [HEAD["image"]]
    }


def test_a_restored_tag_rule_does_not_go_below_what_it_had_chosen():
    source = {"kind": "DockerImage", "name": "reg.example/db"}
    rule = {"name": "stable", "from": source, "annotations": {"rollkeeper.io/semver": "^1"}}
    history = [{"tag": "stable", "items": [HEAD | {"chosenTag": "1.4.2"}]}]
    backup = changed(stream(rule), {"status__tags": history})
    restored = msgspec.convert(backup | {"status": restore.stream_status(backup, generation=2)}, ImageStream)
    assert imports.News(restored).floor("stable") == restored.head("stable").chosen_tag == "1.4.2"
