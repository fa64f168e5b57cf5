"""Regenerate the manual's reference sections from the code: `python docs/generate.py`.

A page requests a section with two marker lines. The first names a renderer and its arguments:

    <!-- generated: definitions methods.prompting -->
    <!-- end of generated text -->
"""

import re
import sys
from collections.abc import Callable
from pathlib import Path

# Run as a script, this file has only its own directory on the import path.
sys.path.append(str(Path(__file__).parents[1]))

from docs.generator.api import render_exports
from docs.generator.cli import render_commands
from docs.generator.definitions import render_definitions
from docs.generator.sweep_keys import render_keys

PAGES = sorted(Path(__file__).parent.glob("reference/*.md"))
SECTION = re.compile(r"(<!-- generated: (.+?) -->\n).*?(<!-- end of generated text -->)", re.DOTALL)
RENDERERS: dict[str, Callable[..., str]] = {
    "commands": render_commands,
    "definitions": render_definitions,
    "exports": render_exports,
    "keys": render_keys,
}


def render_section(match: re.Match[str]) -> str:
    renderer, *arguments = match[2].split()
    return f"{match[1]}\n{RENDERERS[renderer](*arguments)}\n\n{match[3]}"


def regenerate_page(text: str) -> str:
    return SECTION.sub(render_section, text)


if __name__ == "__main__":
    for page in PAGES:
        page.write_text(regenerate_page(page.read_text(encoding="utf-8")), encoding="utf-8")
