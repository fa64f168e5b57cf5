"""Execution of a plan into a results directory. A rerun trains only the missing trials."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from weakgraph.bench.execution.options import RunOptions
from weakgraph.bench.execution.schedule import Schedule
from weakgraph.bench.planning.plan import Plan
from weakgraph.bench.tracking.manifest import lock_directory
from weakgraph.bench.tracking.recorder import Recorder
from weakgraph.bench.utils.errors import InputError

if TYPE_CHECKING:
    from weakgraph.bench.analysis.tables import Tables


@dataclass(frozen=True, eq=False)
class SweepOutcome:
    output_directory: Path
    tables: Tables
    trained_count: int
    """The number of trials that this run added to the store."""
    failed_cell_count: int


def get_output_directory(plan: Plan, out: str | Path | None) -> Path:
    return Path(out).expanduser() if out else Path("results") / plan.info.name


def run_plan(plan: Plan, out: str | Path | None = None, options: RunOptions | None = None) -> SweepOutcome:
    """Train, record and report. An interruption loses only the running trials."""
    directory, options, trained_count = get_output_directory(plan, out), options or RunOptions(), 0
    try:
        directory.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot create the directory {directory}: {error.strerror}.") from error
    with lock_directory(directory):
        recorder = Recorder(directory, plan.info, plan.cell_infos, options.tracking_uri)
        schedule = Schedule(plan.cells, recorder.runs, options.retry_failed)
        if schedule.remaining_count:
            from weakgraph.bench.execution.executor import execute_schedule

            trained_count = execute_schedule(plan, schedule, recorder, options, _preload_reporting)
        from weakgraph.bench.reporting.writer import write_reports

        results = recorder.read_results()
        tables = write_reports(results, directory, recorder.publish_reports)
        is_ok = tables.runs["status"] == "ok"
        recorder.tag_selected_trials(results, set(tables.runs["key"][is_ok]))
    return SweepOutcome(directory, tables, trained_count, int((~is_ok).sum()))


def _preload_reporting() -> None:
    from weakgraph.bench.reporting.writer import import_html_renderer

    import_html_renderer()
