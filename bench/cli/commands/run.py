"""`weakgraph run`."""

import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

if TYPE_CHECKING:
    from weakgraph.bench.execution.options import RunOptions


def command(
    sweep: Annotated[str, typer.Argument(help="A YAML file, or the name of a built-in sweep.")],
    out: Annotated[Path | None, Option(help="The results directory.", show_default="results/NAME")] = None,
    workers: Annotated[int | None, Option(help="Concurrent trials.", show_default="all that fit")] = None,
    address: Annotated[str | None, Option(help="A Ray cluster to join: host:port or auto.")] = None,
    tracking_uri: Annotated[str | None, Option(help="An MLflow server to record a new sweep on.")] = None,
    replay: Annotated[Path | None, Option(help="A runs.csv whose parameters replace the search.")] = None,
    retry_failed: Annotated[bool, Option("--retry-failed", help="Run the failed trials again.")] = False,
    time_limit: Annotated[float | None, Option(help="Seconds after which a trial fails.")] = None,
    cpus_per_trial: Annotated[int, Option(help="Threads for each trial.")] = 1,
    gpus_per_trial: Annotated[
        float | None, Option(help="The fraction of a GPU for each trial.", show_default="1 if there are any")
    ] = None,
    memory_per_trial: Annotated[float, Option(help="Gigabytes to reserve for each trial.")] = 0,
    dry_run: Annotated[bool, Option("--dry-run", help="Print the plan and a time estimate.")] = False,
) -> None:
    """Run or resume a sweep, and write its reports."""
    from weakgraph.bench.execution.options import RunOptions

    options = RunOptions.from_keywords(
        workers=workers,
        address=address,
        tracking_uri=tracking_uri,
        retry_failed=retry_failed,
        time_limit=time_limit,
        cpus_per_trial=cpus_per_trial,
        gpus_per_trial=gpus_per_trial,
        memory_per_trial=memory_per_trial,
    )
    for signal_number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(signal_number, signal.default_int_handler)
    try:
        exit_code = _run_sweep(sweep, out, replay, options, dry_run)
    except KeyboardInterrupt:
        print("Interrupted. Finished trials are kept, and the same command resumes.", file=sys.stderr)
        exit_code = 130
    except OSError as error:
        print(f"error: {error}\nFinished trials are kept, and the same command resumes.", file=sys.stderr)
        exit_code = 1
    raise typer.Exit(exit_code)


def _run_sweep(sweep: str, out: Path | None, replay: Path | None, options: RunOptions, dry_run: bool) -> int:
    from weakgraph.bench.api.runner import get_output_directory, run_plan
    from weakgraph.bench.planning.planner import create_plan
    from weakgraph.bench.planning.summary import format_plan

    plan = create_plan(sweep, replay)
    print(format_plan(plan), flush=True)
    if dry_run:
        from weakgraph.bench.execution.estimation import estimate_runtime

        print(estimate_runtime(plan, get_output_directory(plan, out), options))
        return 0
    outcome = run_plan(plan, out, options)
    from weakgraph.bench.reporting.terminal import print_leaderboards

    print_leaderboards(outcome.tables)
    print(f"\nTrained {outcome.trained_count} trials. The reports are in {outcome.output_directory}.")
    if outcome.failed_cell_count:
        print(f"{outcome.failed_cell_count} cells failed. --retry-failed runs them again.", file=sys.stderr)
    return 1 if outcome.failed_cell_count else 0
