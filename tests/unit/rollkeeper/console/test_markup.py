"""Text stays text, and times read well."""

from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rollkeeper.console import markup


class Tags(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.found = set()
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.found.add((tag, *attributes))


@given(st.lists(st.sampled_from(["`", "<b>", "<code x=1>", "{}", "&", '"', "\u202e", "\x1b", "\udc80", "a"])))
def test_a_message_gives_no_markup_but_code(parts):
    html = markup.prose("".join(parts))
    assert Tags(html).found <= {("code",)} and html.count("<code>") == html.count("</code>")
    assert html.isprintable()


def test_a_message_gets_code_short_digests_and_plain_times():
    message = f"sha256:{'a' * 64} waits until 2030-01-02T03:04:05Z; run `x <y>` or `z"
    assert markup.prose(message) == (
        f"sha256:{'a' * 12} waits until 2030-01-02 03:04:05 UTC; run <code>x &lt;y&gt;</code> or `z"
    )


@pytest.mark.parametrize(
    ("seconds", "text"),
    [(0, "0s"), (0.3, "0.3s"), (5, "5s"), (59.6, "1m"), (200, "3m 20s"), (3605, "1h"), (90000, "1d 1h")],
)
def test_span(seconds, text):
    assert markup.span(seconds) == text


@pytest.mark.parametrize(
    ("offset", "text"),
    [(0.5, "just now"), (-59, "just now"), (-200, "3m ago"), (90, "in 1m 30s"), (3725, "in 1h 2m")],
)
def test_relative(offset, text):
    assert markup.relative(1000 + offset, 1000) == text
