"""Checks the relative links and anchors of all Markdown files."""

import re
from collections import Counter
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
DIRECTORIES = ("bench", "benchmarks", "deploy", "docs", "examples", "methods", "results/published", "tests")
PAGES = sorted([*ROOT.glob("*.md"), *(page for name in DIRECTORIES for page in (ROOT / name).rglob("*.md"))])


def parse_page(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def list_links(page):
    children = [child for token in parse_page(page) for child in token.children or []]
    return [link for child in children if (link := child.attrGet("href") or child.attrGet("src"))]


def list_anchors(page):
    """Return the anchors that GitHub generates for the page's headings."""
    tokens, anchors, counts = parse_page(page), [], Counter()
    for index, token in enumerate(tokens):
        if token.type == "heading_open":
            title = "".join(child.content for child in tokens[index + 1].children)
            slug = re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-")
            anchors.append(f"{slug}-{counts[slug]}" if counts[slug] else slug)
            counts[slug] += 1
    return anchors


def resolve_target(page, link):
    path = unquote(urlsplit(link).path)
    return (page.parent / path).resolve() if path else page


def find_broken_links(page):
    broken_links = []
    for link in list_links(page):
        url, target = urlsplit(link), resolve_target(page, link)
        if url.scheme:
            continue
        if not target.exists() or (url.fragment and unquote(url.fragment) not in list_anchors(target)):
            broken_links.append(link)
    return broken_links


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_resolve(page):
    assert find_broken_links(page) == []


def test_find_broken_links_reports_files_and_anchors(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("# SRP's `x.y`\n[a](#srps-xy) [b](page.md#other) ![c](absent.png) `[d](code.md)`")
    assert find_broken_links(page) == ["page.md#other", "absent.png"]


def test_index_links_every_page():
    index = ROOT / "docs/README.md"
    linked_pages = {resolve_target(index, link) for link in list_links(index)}
    assert {page.resolve() for page in index.parent.rglob("*.md") if page != index} - linked_pages == set()
