"""`weakgraph list`."""

from typing import Annotated, Literal

import typer


def command(
    kind: Annotated[Literal["methods", "datasets", "encoders", "sweeps"], typer.Argument(show_default=False)],
) -> None:
    """List the names that a sweep file can use, or the built-in sweeps."""
    from rich.console import Console
    from rich.table import Table

    from weakgraph.bench.cli.listing import LISTINGS
    from weakgraph.bench.plugins import load_installed_plugins

    load_installed_plugins()
    table = Table(box=None, show_header=False, pad_edge=False)
    table.add_column(style="bold", no_wrap=True)
    for row in LISTINGS[kind]():
        table.add_row(*row)
    Console(markup=False, highlight=False).print(table)
