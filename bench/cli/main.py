"""The `weakgraph` command. Each module of `commands` defines one subcommand, with lazy imports."""

import codecs
import gc
import importlib
import pkgutil
import sys
import warnings
from typing import Any

import typer

from weakgraph.bench.cli import commands
from weakgraph.bench.utils.errors import InputError

ASCII_SYMBOLS = str.maketrans({"±": "+/-", "×": "x", "–": "-", "−": "-", "…": "..."})

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


@app.callback()
def describe_app() -> None:
    """Find which method is really best when a graph task has few labels, or ambiguous ones."""


for module in pkgutil.iter_modules(commands.__path__):
    app.command(module.name)(importlib.import_module(f"{commands.__name__}.{module.name}").command)


def _transliterate(error: Any) -> tuple[str, int]:
    """Encode the reports' symbols in ASCII, and escape any other character that the terminal lacks."""
    text = error.object[error.start : error.end].translate(ASCII_SYMBOLS)
    return text.encode("ascii", "backslashreplace").decode(), error.end


def main() -> None:
    codecs.register_error("transliterate", _transliterate)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="transliterate")  # type: ignore[union-attr]
    # PyG triggers this on import, and the user cannot act on it.
    warnings.filterwarnings("ignore", "`torch.jit.script` is not supported", FutureWarning)
    # The garbage collector would spend a second on the libraries' objects, at import and again at exit.
    gc.set_threshold(100_000)
    try:
        app()
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
    finally:
        # Triton, which PyG imports, would report each frozen object as a leak.
        if "triton" not in sys.modules:
            gc.freeze()
