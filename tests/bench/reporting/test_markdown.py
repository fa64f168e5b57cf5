import html
import re

from markdown_it import MarkdownIt

from tests.support.reports import read_report_file
from tests.support.results import (
    MARKUP_NAMES,
)


def test_render_markdown_escapes_names(markup_report):
    rendered = MarkdownIt().enable("table").render(read_report_file(markup_report, "leaderboard.md"))
    cells = re.findall(r"<td[^>]*>(?:<strong>)?([^<]*)(?:</strong>)?</td>", rendered)
    assert set(MARKUP_NAMES) <= set(map(html.unescape, cells))
    assert "<script>" not in rendered
