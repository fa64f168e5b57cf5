"""`weakgraph check`."""

from pathlib import Path
from textwrap import fill, indent
from typing import Annotated

import typer

STATUS_STYLES = {"passed": ("ok", "green"), "failed": ("FAIL", "red"), "skipped": ("skip", "yellow")}
INDENT = " " * 8


def command(file: Annotated[Path, typer.Argument(help="A plugin file.", show_default=False)]) -> None:
    """Run the conformance checks on the methods, encoders, objectives and datasets in a file."""
    from weakgraph.bench.conformance.suite import check_file

    name, failure_count = None, 0
    for finding in check_file(file):
        if finding.name != name:
            typer.secho(name := finding.name, bold=True)
        label, color = STATUS_STYLES[finding.status]
        typer.echo(f"  {typer.style(label.ljust(4), fg=color)}  {finding.check}")
        for text in filter(None, (finding.detail, fill(finding.advice, 90))):
            typer.echo(indent(text, INDENT))
        failure_count += finding.status == "failed"
    typer.echo(f"Failed checks: {failure_count}." if failure_count else "All checks passed.")
    raise typer.Exit(1 if failure_count else 0)
