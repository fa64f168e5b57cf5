"""`weakgraph report`."""

from pathlib import Path
from typing import Annotated, Literal

import typer


def command(
    sources: Annotated[list[Path], typer.Argument(help="Results directories and runs.csv files.")],
    out: Annotated[
        Path | None,
        typer.Option(help="The output directory. Default: a single source's own, else results/combined."),
    ] = None,
    test: Annotated[Literal["t", "wilcoxon"], typer.Option(help="The paired test over seeds.")] = "t",
    metric: Annotated[
        Literal["accuracy", "macro_f1", "auroc"] | None,
        typer.Option(help="The test score that ranks the entries. Default: the sources' own `metric`."),
    ] = None,
) -> None:
    """Rebuild a sweep's reports from its store, or report several sweeps together. Trains nothing."""
    from weakgraph.bench.api.reports import rebuild_reports
    from weakgraph.bench.reporting.terminal import print_leaderboards

    tables, output_directory = rebuild_reports(sources, out, test, metric)
    print_leaderboards(tables)
    print(f"\nReport: {output_directory / 'report.html'}")
