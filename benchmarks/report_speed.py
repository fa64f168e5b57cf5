"""The processor time of a whole report, imports included, on synthetic results.

Run from the repository's root: python -m benchmarks.report_speed
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

# Entries, datasets, noise levels, seeds, trials.
SHAPES = {
    "one setting": (4, 1, 1, 3, 4),
    "deep search": (10, 2, 2, 10, 25),
    "many settings": (5, 5, 4, 10, 10),
    "no search": (25, 10, 4, 10, 1),
}


def measure_report_time(shape: str, output_directory: Path) -> None:
    from tests.support.results import create_search_results

    # `weakgraph run` has already imported pandas and pydantic, so their import is not timed.
    num_entries, num_datasets, num_levels, num_seeds, num_trials = SHAPES[shape]
    results = create_search_results(
        [f"method-{index}/graphcl" for index in range(num_entries)],
        datasets=[f"dataset-{index}" for index in range(num_datasets)],
        noise=[level / 10 for level in range(num_levels)],
        seeds=num_seeds,
        trials=num_trials,
    )
    start = time.process_time()
    from weakgraph.bench.reporting.terminal import print_leaderboards
    from weakgraph.bench.reporting.writer import write_reports

    print_leaderboards(write_reports(results, output_directory))
    size = f"{len(results.trials):,} trials, {num_entries} entries, {num_datasets * num_levels} settings"
    print(f"{shape} ({size}): {time.process_time() - start:.1f} s", end="", file=sys.stderr)


def main() -> None:
    for shape in SHAPES:
        with tempfile.TemporaryDirectory() as output_directory:
            command = [sys.executable, "-m", "benchmarks.report_speed", shape, output_directory]
            first_run, second_run = (
                subprocess.run(command, capture_output=True, text=True, check=True) for _ in range(2)
            )
            print(f"{first_run.stderr}; unchanged:{second_run.stderr.split(':')[-1]}")


if __name__ == "__main__":
    if len(sys.argv) > 1:
        measure_report_time(sys.argv[1], Path(sys.argv[2]))
    else:
        main()
