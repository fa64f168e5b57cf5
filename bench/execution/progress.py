"""A progress bar with the remaining time, or periodic lines if stderr is not a terminal."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

LOG_INTERVAL_SECONDS = 30


@contextmanager
def open_progress_bar(
    unit: str, total: int, initial: int, quiet: bool
) -> Iterator[Callable[[float, str], None]]:
    """Yield a function that takes the completed amount and a status message."""
    # A notebook gets lines, since rich's bar there needs ipywidgets.
    console = Console(stderr=True, force_jupyter=False, quiet=quiet, highlight=False, markup=False)
    is_animated = not quiet and console.is_terminal
    bar = Progress(
        TextColumn("{task.description}"),
        BarColumn(),
        TimeRemainingColumn(elapsed_when_finished=True),
        TextColumn("{task.fields[message]}", markup=False),
        console=console,
        disable=not is_animated,
        refresh_per_second=2,
        speed_estimate_period=24 * 3600,
    )
    task = bar.add_task(f"{initial}/{total} {unit}", total=total, completed=initial, message="")
    last_log_time = time.monotonic()

    def update(completed: float, message: str) -> None:
        nonlocal last_log_time
        description = f"{int(completed)}/{total} {unit}"
        bar.update(task, completed=completed, description=description, message=message)
        if not is_animated and (
            completed == total or time.monotonic() - last_log_time > LOG_INTERVAL_SECONDS
        ):
            last_log_time, seconds = time.monotonic(), bar.tasks[0].time_remaining
            time_left = f"{timedelta(seconds=round(seconds))} left" if seconds else ""
            console.print(", ".join(filter(None, [description, time_left, message])), soft_wrap=True)

    with bar if is_animated else nullcontext():
        yield update
