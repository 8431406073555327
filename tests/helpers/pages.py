"""Reads the manual's Markdown pages."""

from markdown_it import MarkdownIt

from helpers.harness import ROOT

DOCS = ROOT / "docs"


def tokens(page):
    return MarkdownIt().parse(page.read_text())


def blocks(page, *languages):
    return [
        token.content for token in tokens(page) if token.type in ("code_block", "fence") and token.info in languages
    ]
