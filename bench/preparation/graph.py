"""The traversal of job dependencies, shared by local execution, Ray execution and the runtime estimate."""

from collections.abc import Callable, Iterable
from typing import Any

from weakgraph.bench.training.inputs import Job, Tensors
from weakgraph.bench.utils.threads import use_single_thread


class JobGraph:
    """The jobs that must run to produce the results of `targets`.

    Args:
        targets: The jobs whose results are needed. None is skipped.
        load: Returns a job's existing result, or None if the job must run. The dependencies of a job
            that has a result are not visited.

    Attributes:
        results: The result of each job that was loaded or has run.
        pending: The jobs that had no result, each after its dependencies.
    """

    def __init__(self, targets: Iterable[Job | None], load: Callable[[Job], Tensors | None]) -> None:
        self.results: dict[Job, Tensors] = {}
        self.pending: list[Job] = []
        visited: set[Job] = set()

        def visit(job: object) -> None:
            if not isinstance(job, Job) or job in visited:
                return
            visited.add(job)
            if (tensors := load(job)) is not None:
                self.results[job] = tensors
                return
            for dependency in job.dependencies:
                visit(dependency)
            self.pending.append(job)

        for target in targets:
            visit(target)

    def compute_job(self, job: Job) -> Tensors:
        """Run `job` in this process, on one thread as in a worker. Its dependencies must be in `results`."""
        arguments: list[Any] = [
            self.results[dependency] if isinstance(dependency, Job) else dependency
            for dependency in job.dependencies
        ]
        with use_single_thread():
            return job.compute(*arguments, progress=lambda fraction: None)
