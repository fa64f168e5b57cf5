"""Runs a schedule's remaining work on Ray: first the jobs, then the trials."""

from collections.abc import Callable

from torch import Tensor

from weakgraph.bench.execution import worker
from weakgraph.bench.execution.cluster import open_ray_session
from weakgraph.bench.execution.dispatcher import ConcurrencyLimit, Dispatcher
from weakgraph.bench.execution.gpus import allocate_gpus
from weakgraph.bench.execution.job_runner import JobRunner
from weakgraph.bench.execution.options import RunOptions
from weakgraph.bench.execution.progress import open_progress_bar
from weakgraph.bench.execution.schedule import Schedule
from weakgraph.bench.planning.plan import Plan
from weakgraph.bench.planning.portability import serialize_plan_plugins
from weakgraph.bench.tracking.recorder import Recorder


def execute_schedule(
    plan: Plan,
    schedule: Schedule,
    recorder: Recorder,
    options: RunOptions,
    startup_callback: Callable[[], None],
) -> int:
    """Run and record every remaining trial of `schedule`.

    Args:
        plan: The plan, whose plugins are sent to the workers.
        schedule: The trials to run.
        recorder: Stores each result.
        options: Where and how the trials run.
        startup_callback: Called while a private Ray starts, to overlap slow imports with it.

    Returns:
        The number of trials recorded.
    """
    cells = schedule.count_remaining_by_cell()
    plugins = serialize_plan_plugins(plan)
    environment = worker.WorkerEnvironment(worker.get_library_versions(), plugins)
    job_runner = JobRunner(cell.inputs for cell in cells)
    datasets = {cell.inputs.dataset for cell in cells}
    data_bytes = sum(
        value.nbytes for data in datasets for value in vars(data).values() if isinstance(value, Tensor)
    )

    def import_during_startup() -> None:
        """Importing Tune takes as long as starting a local Ray, so the two overlap."""
        import weakgraph.bench.execution.tuner  # noqa: F401

        startup_callback()

    with open_ray_session(
        options, schedule.get_max_concurrency(), data_bytes, import_during_startup
    ) as is_callers_ray:
        from weakgraph.bench.execution.tuner import run_trials

        # Ray never shares a process between runtime environments, so the caller's workers stay untouched.
        env_vars = {"WEAKGRAPH_WORKER": "1"} if is_callers_ray else {}
        gpu_fraction = allocate_gpus(options, env_vars)
        concurrency_limit = ConcurrencyLimit(options, gpu_fraction)
        job_runner.run_jobs(environment, options.workers, env_vars, options.quiet)
        with open_progress_bar(
            "trials", schedule.total_count, schedule.total_count - schedule.remaining_count, options.quiet
        ) as update_progress:
            dispatcher = Dispatcher(
                schedule, recorder, job_runner, environment, options, update_progress, gpu_fraction
            )
            run_trials(dispatcher, concurrency_limit, env_vars)
            while dispatcher.needs_larger_gpu_fraction:
                dispatcher.double_gpu_fraction()
                run_trials(dispatcher, ConcurrencyLimit(options, dispatcher.gpu_fraction), env_vars)
    return dispatcher.recorded_count
