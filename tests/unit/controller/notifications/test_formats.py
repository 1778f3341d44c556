import html

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apis.notices import Notice, NoticeImage
from apis.notifier import NotifierFormat
from controller.notifications import formats, wording
from controller.summary.versions import ImageVersion
from tests.e2e.harness import pages

IMAGE = NoticeImage("app", "registry.example.com/shop/web@sha256:6b1f0a7c93de" + "0" * 52)
LABELS = {"app": ImageVersion("1.4.2", "3f9a1c2d4e5f" + "0" * 28)}
markup = st.lists(st.sampled_from(["<!channel>", "&", "*", "[a](b)", "`", "\n", "x" * 200])).map("".join)


def notice(event="failed", images=(IMAGE,), **fields):
    return Notice("id", event, "shop", "web", 2, images=images, **fields)


def body(form, found, versions=LABELS):
    return formats.body(NotifierFormat(form), found, versions, "shop/team")


def hostile(form, text):
    found = notice(detail=f"USER{text}", trigger=f"USER{text}", images=(NoticeImage("app", text, text),))
    return body(form, found, {"app": ImageVersion(text, text)})


def test_slack_gets_what_the_guide_shows():
    detail = "no progress in 600s: 1 of 1 pods: CrashLoopBackOff, exit code 1"
    blocks = body("slack", notice(cause="crash_loop", detail=detail, trigger="image change"))["blocks"]
    shown = "".join(f"{block['text']['text']}\n" for block in blocks).replace("*", "").replace("`", "")
    assert [shown] == pages.blocks("notifications", "Send messages to Slack", "text")


@given(markup)
def test_in_slack_users_text_is_plain_escaped_and_short_enough(text):
    message = hostile("slack", text)
    texts = [block["text"] for block in message["blocks"]]
    assert [each["type"] for each in texts if "USER" in each["text"]] == ["plain_text"]
    assert "<" not in str(message) and all(0 < len(each["text"]) <= 3000 for each in texts)
    assert html.unescape(message["text"]) == "shop/web: revision 2 failed"


@given(markup)
def test_teams_gets_a_card_of_text_runs_only(text):
    [attachment] = hostile("teams", text)["attachments"]
    blocks = attachment["content"]["body"]
    runs = [run for block in blocks for run in block["inlines"]]
    assert attachment["contentType"] == "application/vnd.microsoft.card.adaptive"
    assert {each["type"] for each in (*blocks, *runs)} == {"RichTextBlock", "TextRun"}
    assert sum(run["text"].startswith("USER") for run in runs) == 2


@pytest.mark.parametrize(
    ("event", "verb"),
    [
        ("failed", "status"),
        ("approval", "promote"),
        ("rolledBack", "history"),
        ("of a later release", "status"),
    ],
)
def test_the_next_command_names_the_namespace(event, verb):
    assert body("json", notice(event))["data"]["command"] == f"rollkeeper {verb} web -n shop"


VERSIONS = {
    "a label": ("", ImageVersion("1.4.2"), "1.4.2", "1.4.2"),
    "a chosen tag": ("1.4", ImageVersion(), "tag 1.4", "1.4"),
    "both": ("1.4", ImageVersion("1.4.2"), "tag 1.4, 1.4.2", "1.4.2"),
    "the same twice": ("1.4", ImageVersion("1.4"), "tag 1.4", "1.4"),
    "neither": ("", ImageVersion(), None, ""),
}


@pytest.mark.parametrize(("tag", "labelled", "shown", "plain"), VERSIONS.values(), ids=VERSIONS)
def test_the_version(tag, labelled, shown, plain):
    found = notice(images=(NoticeImage("app", "web", tag),))
    assert dict(wording.of(found, {"app": labelled}).facts).get("Version") == shown
    assert body("json", found, {"app": labelled})["data"]["version"] == plain


@pytest.mark.parametrize(("revision", "offered"), [(1, False), (2, True)])
def test_a_first_revision_offers_no_rollback(revision, offered):
    found = Notice("id", "completed", "shop", "web", revision)
    assert ("rollkeeper rollback" in str(wording.of(found, {}).commands)) == offered
