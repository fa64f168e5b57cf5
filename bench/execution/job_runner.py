"""Runs the jobs of the remaining cells on Ray, once each, and puts trial inputs in the object store."""

import uuid
from collections.abc import Iterable

import ray
from ray.exceptions import RayError, RayTaskError
from rich.text import Text

from weakgraph.bench.data.dataset import Dataset
from weakgraph.bench.execution import ray_compat, worker
from weakgraph.bench.execution.progress import open_progress_bar
from weakgraph.bench.preparation.graph import JobGraph
from weakgraph.bench.preparation.jobs import run_job
from weakgraph.bench.schemas.records import TrialRecord
from weakgraph.bench.training.inputs import InputsPlan, Job
from weakgraph.bench.utils.cache import load_tensors, save_tensors


class JobRunner:
    """Loads cached results and runs the driver's jobs, whose failure is an InputError, before Ray starts."""

    def __init__(self, plans: Iterable[InputsPlan]) -> None:
        self._graph = JobGraph(
            (job for plan in plans for job in (plan.weights, plan.prepared)),
            lambda job: run_job(job) if job.runs_on_driver else load_tensors(job.key),
        )
        self._references: dict[Dataset | Job, ray.ObjectRef] = {}
        self._failures: dict[Job, TrialRecord] = {}

    def run_jobs(
        self,
        environment: worker.WorkerEnvironment,
        max_workers: int | None,
        env_vars: dict[str, str],
        quiet: bool,
    ) -> None:
        """Run the pending jobs. The driver caches each result, since workers may not share its disk."""
        if not self._graph.pending:
            return
        execute_job = ray.remote(worker.execute_job).options(
            runtime_env={"env_vars": env_vars}, max_retries=2
        )
        key_prefix, waiting = uuid.uuid4().hex, list(self._graph.pending)
        running: dict[ray.ObjectRef, Job] = {}
        try:
            with open_progress_bar("prepared", len(waiting), 0, quiet) as update_progress:
                while waiting or running:
                    incomplete = {*waiting, *running.values()}
                    ready = [job for job in waiting if incomplete.isdisjoint(job.dependencies)]
                    for job in ready[: max_workers and max_workers - len(running)]:
                        waiting.remove(job)
                        if failure := self.get_failure(*job.dependencies):
                            self._failures[job] = failure
                            continue
                        arguments = map(self.get_reference, job.dependencies)
                        pickled = ray.cloudpickle.dumps(job.compute)
                        running[
                            execute_job.remote(environment, pickled, key_prefix + job.key, *arguments)
                        ] = job
                    for reference in ray.wait(list(running), timeout=0.5)[0]:
                        self._store_result(running.pop(reference), reference)
                    fractions = [ray_compat.read_progress(key_prefix + job.key) for job in running.values()]
                    done_count = len(self._graph.pending) - len(waiting) - len(running)
                    description = next((job.description for job in running.values()), "")
                    update_progress(done_count + 0.99 * sum(fractions), description)
        finally:
            for reference in running:
                ray.cancel(reference, force=True)
            ray_compat.delete_progress(key_prefix)

    def get_reference(self, source: Dataset | Job | None) -> ray.ObjectRef | None:
        """Return a reference to a dataset or a job's result. The driver owns it, so it survives any node."""
        if source is None:
            return None
        if source not in self._references:
            value = self._graph.results.pop(source) if isinstance(source, Job) else source
            self._references[source] = ray.put(value)
        return self._references[source]

    def get_failure(self, *sources: Dataset | Job | None) -> TrialRecord | None:
        """Return the record for a trial that depends on `sources`, if one of them is a failed job."""
        return next((self._failures[source] for source in sources if source in self._failures), None)

    def _store_result(self, job: Job, reference: ray.ObjectRef) -> None:
        try:
            self._graph.results[job] = ray.get(reference)
        except RayError as error:
            cause = error.cause if isinstance(error, RayTaskError) else error
            if isinstance(cause, worker.IncompatibleNodeError):
                raise cause from None
            self._failures[job] = TrialRecord(
                status="failed",
                train_seconds=0,
                error=f"{job.description} failed. {type(cause).__name__}: {cause}",
                traceback=Text.from_ansi(str(error)).plain,
            )
        else:
            save_tensors(job.key, self._graph.results[job])
