"""`weakgraph ui`."""

from pathlib import Path
from typing import Annotated

import typer


def command(
    directory: Annotated[Path, typer.Argument(help="A results directory.")],
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port on 127.0.0.1.")] = 5000,
) -> None:
    """Browse a sweep's trials in MLflow's UI, which only this machine can reach."""
    from weakgraph.bench.tracking.ui import serve_ui

    serve_ui(directory, port, typer.echo)
