"""Links into and within the manual lead somewhere, and the README lists every page."""

import re
from collections import Counter
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

from tests.unit.test_layout import PACKAGES

ROOT = Path(__file__).resolve().parents[2]
README = ROOT / "README.md"
PAGES = sorted((ROOT / "docs").glob("*.md"))
MARKDOWN = MarkdownIt().enable("table")
MENTION = re.compile(r"\bdocs/[\w-]+\.md(?:#[\w-]+)?")


@cache
def anchors(page):
    """As GitHub makes them: no punctuation, hyphens for spaces, and a number after a repeated one."""
    tokens, seen, found = MARKDOWN.parse(page.read_text()), Counter(), set()
    for index, token in enumerate(tokens):
        if token.type == "heading_open":
            text = "".join(child.content for child in tokens[index + 1].children)
            slug = re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-")
            found.add(f"{slug}-{seen[slug]}" if seen[slug] else slug)
            seen[slug] += 1
    return found


def links(page, *, in_tables=False):
    """The relative targets of its links and images."""
    tokens, found = MARKDOWN.parse(page.read_text()), []
    for index, token in enumerate(tokens):
        if token.type == "inline" and (not in_tables or tokens[index - 1].type == "td_open"):
            found += [child.attrGet("href") or child.attrGet("src") for child in token.children]
    return [link for link in found if link and not urlsplit(link).scheme]


def resolves(link, page):
    path, _, anchor = unquote(link).partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or (target.suffix == ".md" and anchor in anchors(target)))


@pytest.mark.parametrize("page", [README, *PAGES], ids=lambda page: page.name)
def test_each_relative_link_and_anchor_resolves(page):
    assert [link for link in links(page) if not resolves(link, page)] == []


def test_each_page_and_anchor_that_the_source_names_exists():
    folders = (*PACKAGES, "benchmarks", "deploy", "examples", "hack")
    files = (file for folder in folders for file in (ROOT / folder).rglob("*"))
    named = [
        (str(file.relative_to(ROOT)), link)
        for file in files
        if file.is_file() and "__pycache__" not in file.parts
        for link in MENTION.findall(file.read_text(errors="replace"))
    ]
    assert named
    assert [(file, link) for file, link in named if not resolves(link, README)] == []


def test_the_readme_lists_every_page():
    listed = links(README, in_tables=True)
    assert PAGES
    assert [page.name for page in PAGES if f"docs/{page.name}" not in listed] == []


def test_a_missing_file_or_heading_is_noticed(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# 2b. The `oc` way, again\n## Twice\n## Twice\n```sh\n# comment\n[code](gone.md)\n```\n"
        "[a](#2b-the-oc-way-again) [b](page.md#twice-1) [c](https://example.com/gone.md)\n"
        "[d](#comment) [e](page.md#twice-2) ![f](gone.png)\n\n| Page |\n|---|\n| [g](gone.md) |\n"
    )
    broken = [link for link in links(page) if not resolves(link, page)]
    assert broken == ["#comment", "page.md#twice-2", "gone.png", "gone.md"]
    assert links(page, in_tables=True) == ["gone.md"]
