"""The body of a message for Slack, Teams or a program. In each, what users wrote stays plain text. Pure."""

import html
from collections.abc import Mapping

from apis.meta import Json
from apis.notices import Notice, NotifierEvent
from apis.notifier import NotifierFormat
from controller.notifications import wording
from controller.notifications.wording import Wording
from controller.summary.versions import ImageVersion

# Slack refuses a whole message for one longer section.
MAX_SLACK_CHARS = 3000

_COLOURS: dict[str, str] = {
    NotifierEvent.FAILED: "Attention",
    NotifierEvent.STUCK: "Warning",
    NotifierEvent.ROLLED_BACK: "Warning",
    NotifierEvent.COMPLETED: "Good",
}


def body(form: NotifierFormat, notice: Notice, versions: Mapping[str, ImageVersion], sender: str) -> Json:
    """`versions` is by container, and `sender` is the Notifier's `<namespace>/<name>`."""
    words = wording.of(notice, versions)
    if form is NotifierFormat.SLACK:
        return _slack(words)
    if form is NotifierFormat.TEAMS:
        return _teams(words, _COLOURS.get(notice.event, "Default"))
    return _json(notice, words, versions, sender)


def _slack(words: Wording) -> Json:
    """Only our own sentences and objects' names are marked up. `text` is for a phone's notification."""

    def escaped(text: str) -> str:
        return html.escape(text, quote=False)

    def ours(text: str) -> Json:
        return {"type": "section", "text": {"type": "mrkdwn", "text": text, "verbatim": True}}

    def theirs(text: str) -> Json:
        plain = {"type": "plain_text", "text": escaped(text)[:MAX_SLACK_CHARS], "emoji": False}
        return {"type": "section", "text": plain}

    facts = "\n".join(f"{title}: {text}" for title, text in words.facts)
    commands = "\n".join(f"{why}: `{escaped(line)}`" for why, line in words.commands)
    return {
        "text": escaped(words.headline),
        "mrkdwn": False,
        "blocks": [ours(f"*{escaped(words.headline)}*"), *([theirs(facts)] if facts else ()), ours(commands)],
    }


def _teams(words: Wording, colour: str) -> Json:
    """An Adaptive Card of text runs. A TextBlock or a FactSet would render Markdown, and so links."""

    def run(text: str, **style: str) -> Json:
        return {"type": "TextRun", "text": text, **style}

    lines = [
        [run(words.headline, weight="Bolder", size="Medium", color=colour)],
        *([run(f"{title}: ", weight="Bolder"), run(text)] for title, text in words.facts),
        *([run(f"{why}: "), run(line, fontType="Monospace")] for why, line in words.commands),
    ]
    card = {
        "$schema": "http://adaptivecards.io/schemas/adaptive-card.json",
        "type": "AdaptiveCard",
        "version": "1.2",
        "msteams": {"width": "Full"},
        "body": [{"type": "RichTextBlock", "spacing": "Small", "inlines": runs} for runs in lines],
    }
    attachment = {
        "contentType": "application/vnd.microsoft.card.adaptive",
        "contentUrl": None,
        "content": card,
    }
    return {"type": "message", "attachments": [attachment]}


def _json(notice: Notice, words: Wording, versions: Mapping[str, ImageVersion], sender: str) -> Json:
    """Every key is always present, so that a receiver needs no defaults."""
    images = []
    for image in notice.images:
        labelled = versions.get(image.container, ImageVersion())
        known = {"tag": image.tag, "version": labelled.version, "commit": labelled.commit}
        images.append({"container": image.container, "image": image.image, **known})
    is_test = notice.event == wording.TEST
    return {
        "type": "notifier.test" if is_test else f"rollout.{notice.event}",
        "timestamp": notice.at,
        "data": {
            "id": notice.id,
            "notifier": sender,
            "event": notice.event,
            "namespace": notice.namespace,
            "name": notice.name,
            "revision": notice.revision,
            "version": next(filter(None, (image["version"] or image["tag"] for image in images)), ""),
            "images": images,
            "trigger": notice.trigger,
            "cause": notice.cause,
            "detail": notice.detail,
            "summary": words.headline,
            "command": words.commands[0][1],
        },
    }
