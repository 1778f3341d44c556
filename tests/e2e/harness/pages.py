"""The examples of a docs page, so that tests run what readers copy."""

from pathlib import Path

from markdown_it import MarkdownIt

DOCS = Path(__file__).resolve().parents[3] / "docs"


def blocks(page, heading=None, language=None):
    """The fenced blocks of docs/<page>.md, in order. A heading covers its subsections too."""
    tokens = MarkdownIt().parse((DOCS / f"{page}.md").read_text())
    found, headings = [], {}
    for index, token in enumerate(tokens):
        if token.type == "heading_open":
            headings = {tag: text for tag, text in headings.items() if tag < token.tag}
            headings[token.tag] = tokens[index + 1].content
        elif token.type == "fence" and heading in (None, *headings.values()):
            found += [token.content] if language in (None, token.info.partition(" ")[0]) else []
    # An empty list would let a test that loops over it pass.
    assert found, f"docs/{page}.md has no {language or 'fenced'} block under {heading or 'any heading'!r}"
    return found
