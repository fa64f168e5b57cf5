import re

import pytest

from docs.generate import PAGES, regenerate_page
from docs.generator.markdown import format_docstring, format_table
from docs.generator.sweep_keys import MODELS
from weakgraph import bench, methods


def render(request):
    return regenerate_page(
        f"Before\n<!-- generated: {request} -->\nold\n<!-- end of generated text -->\nAfter"
    )


def read_reference():
    return "".join(page.read_text(encoding="utf-8") for page in PAGES)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_regenerate_page_changes_nothing(page):
    text = page.read_text(encoding="utf-8")
    is_current = regenerate_page(text) == text
    assert is_current, "run python docs/generate.py"


def test_regenerate_page_replaces_only_the_section():
    page = render("keys SearchConfig")
    assert page.startswith("Before\n") and page.endswith("\nAfter") and "\nold\n" not in page


def test_reference_documents_every_builtin_class():
    builtins = {
        name: definition
        for registry in (methods.METHODS, methods.OBJECTIVES, methods.ENCODERS)
        for name, definition in registry.items()
        if definition.__module__.startswith("weakgraph.methods.")
    }
    reference = read_reference()
    assert [name for name in builtins if f"### `{name}`" not in reference] == []
    assert [name for name in builtins if re.search(f"### `{name}`\n\n[|#<]", reference)] == []


def test_reference_lists_every_export():
    reference = read_reference()
    assert [name for name in bench.__all__ + methods.__all__ if f"### `{name}`" not in reference] == []


@pytest.mark.parametrize("model", MODELS.values())
def test_reference_describes_every_sweep_key(model):
    reference = (PAGES[0].parent / "sweep-keys.md").read_text(encoding="utf-8")
    described_keys = re.findall(r"^\| `(\w+)` \|.*\S \|$", reference, re.MULTILINE)
    assert set(model.model_fields) - set(described_keys) == set()


def test_render_definitions_shows_citation_default_and_space():
    page = render("definitions methods.prompting")
    assert "Spectral Reversal" in page
    assert "| `bottleneck` | 32 | 4, 8, 16, 32, 64 |" in page
    assert "### `cc`" not in page


def test_render_keys_shows_defaults_and_composition_keys():
    page = render("keys SweepConfig")
    for row in ("| `datasets` | required |", "| `protocol` | `strict` |", "| `base` |  |"):
        assert row in page


def test_render_commands_shows_usage_and_defaults():
    page = render("commands")
    assert "weakgraph report SOURCES... [OPTIONS]" in page
    assert "| `--cpus-per-trial VALUE` | `1` |" in page
    assert "| `--dry-run` |  |" in page


def test_render_exports_shows_signatures_and_attributes():
    page = render("exports weakgraph.methods")
    assert "Method.predict(batch: Batch) -> Tensor" in page
    assert (
        "    encoder: Encoder | None = None,\n    *,\n    source: Items | None = None,\n    **params" in page
    )
    assert "| `epochs` | `int` | `200` |" in page


def test_format_docstring_converts_sections():
    docstring = "Add.\n\nArgs:\n    x: First\n        term.\n    **keys: Rest.\n\nReturns:\n    The sum."
    expected = "Add.\n\n**Args:**\n\n- `x`: First term.\n- `**keys`: Rest.\n\n**Returns:** The sum."
    assert format_docstring(docstring) == expected


def test_format_table_escapes_pipes_and_drops_empty_columns():
    assert format_table(("A", "B"), [("x | y", "")]) == "| A |\n| --- |\n| x \\| y |"
