"""Markdown formatting of tables, values and Google-style docstrings."""

import inspect
import json
import re
import textwrap
from collections.abc import Iterable, Sequence
from typing import Any

DOCSTRING_SECTION = re.compile(r"^([A-Z][\w ]*):\n((?:\n*    .*)+)", re.MULTILINE)
LIST_SECTIONS = ("Args", "Attributes", "Raises")


def join_blocks(blocks: Iterable[str]) -> str:
    return "\n\n".join(filter(None, blocks))


def format_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Return a table without its empty columns, or an empty string if there are no rows."""
    if not rows:
        return ""
    columns = [
        [title, "---", *(" ".join(cell.split()).replace("|", r"\|") for cell in cells)]
        for title, *cells in zip(header, *rows, strict=True)
        if any(cells)
    ]
    return "\n".join(f"| {' | '.join(row)} |" for row in zip(*columns, strict=True))


def format_value(value: Any) -> str:
    """Return `value` as it is written in a sweep file."""
    return value if isinstance(value, str) else json.dumps(value)


def format_docstring(docstring: str | None) -> str:
    return DOCSTRING_SECTION.sub(_format_section, inspect.cleandoc(docstring or ""))


def _format_section(match: re.Match[str]) -> str:
    title, body = match[1], textwrap.dedent(match[2]).strip()
    if title in LIST_SECTIONS:
        body = re.sub(r"^(\S.*?):(?=\s)", r"- `\1`:", re.sub(r"\n\s+", " ", body), flags=re.MULTILINE)
    elif title.startswith("Example"):
        body = f"```python\n{body}\n```"
    separator = " " if body[0].isalnum() else "\n\n"
    return f"**{title}:**{separator}{body}"
