"""All use of the MLflow library: the `Store` for a tracking server, and a new database's schema."""

import logging
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from alembic.util import CommandError
from requests import RequestException, Response, Session
from sqlalchemy.exc import SQLAlchemyError

from weakgraph.bench.tracking.settings import MLFLOW_SETTINGS, get_sqlite_uri
from weakgraph.bench.tracking.store import (
    KEY_TAG,
    READ_TAGS,
    Experiment,
    MetricPoint,
    NewRun,
    RequestRejectedError,
    Run,
    StoreError,
    get_time_ms,
)
from weakgraph.bench.utils.environment import override_environment, patch_attribute

with override_environment(**MLFLOW_SETTINGS):
    from mlflow import MlflowClient
    from mlflow.entities import Metric, Param, RunTag, ViewType
    from mlflow.exceptions import MlflowException
    from mlflow.store.db.utils import _upgrade_db, create_sqlalchemy_engine

PAGE_SIZE = 5000
RETRY_TIMEOUT_SECONDS = 300
MAX_PROBED_KEYS = 20
"""MLflow's filters match one tag value per request."""
RETRYABLE_CLIENT_STATUSES = (408, 429)
STATUS_HINTS = {
    401: "Set MLFLOW_TRACKING_USERNAME and MLFLOW_TRACKING_PASSWORD, or MLFLOW_TRACKING_TOKEN. ",
    403: "The credentials lack a permission. ",
    413: "Raise the request size limit of the server or its proxy. ",
}


class TransientStoreError(StoreError):
    """An outage or an overload, so a retry may succeed."""


@contextmanager
def _record_statuses() -> Iterator[list[int]]:
    """Yield the status of each HTTP response.

    MlflowException derives its status from the `error_code` in the response's body. It reports 500 for a
    JSON body without one, such as a proxy's 401, and for a status that it has no code for, such as 413.
    """
    statuses: list[int] = []
    send = Session.send

    def send_and_record(*args: Any, **kwargs: Any) -> Response:
        response = send(*args, **kwargs)
        statuses.append(response.status_code)
        return response

    with patch_attribute(Session, "send", send_and_record):
        yield statuses


def _convert_error(uri: str, error: Exception, statuses: list[int]) -> StoreError:
    status = statuses[-1] if statuses else 0
    if 400 <= status < 500 and status not in RETRYABLE_CLIENT_STATUSES:
        return RequestRejectedError(
            f"MLflow at {uri} rejected the request with HTTP {status}. {STATUS_HINTS.get(status, '')}{error}"
        )
    # Without an error response, MLflow's own status applies: 500 if it got no answer.
    is_permanent = status < 400 and isinstance(error, MlflowException) and error.get_http_status_code() < 500
    return (StoreError if is_permanent else TransientStoreError)(f"MLflow at {uri}: {error}")


@contextmanager
def _wrap_mlflow_call(uri: str) -> Iterator[None]:
    """Disable MLflow's telemetry, logging and retries, and convert its errors to StoreError."""
    logger = logging.getLogger("mlflow")
    level = logger.level
    logger.setLevel(logging.WARNING)
    with (
        override_environment(**MLFLOW_SETTINGS, MLFLOW_HTTP_REQUEST_MAX_RETRIES="0"),
        _record_statuses() as statuses,
    ):
        try:
            yield
        except (MlflowException, RequestException, SQLAlchemyError) as error:
            raise _convert_error(uri, error, statuses) from error
        except ModuleNotFoundError as error:
            raise StoreError(f"MLflow at {uri} needs the Python module {error.name}. Install it.") from error
        finally:
            logger.setLevel(level)


def create_empty_database() -> bytes:
    """Return the content of a SQLite file with MLflow's schema."""
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / "empty.db"
        with _wrap_mlflow_call(str(path)):
            MlflowClient(get_sqlite_uri(path))
        return path.read_bytes()


def upgrade_database(uri: str) -> None:
    """Migrate the database to the installed MLflow's schema, the only one that its UI opens."""
    with _wrap_mlflow_call(uri):
        try:
            _upgrade_db(create_sqlalchemy_engine(uri))
        except CommandError as error:
            raise StoreError(
                f"{uri} has the schema of a newer MLflow than the installed {version('mlflow')} ({error}). "
                "Upgrade mlflow. `weakgraph report` does not need the upgrade."
            ) from error


class MlflowClientStore:
    """A `Store` that uses MLflow's client, for a tracking server or a shared database."""

    def __init__(self, uri: str, artifact_location: str | None) -> None:
        self._uri, self._artifact_location = uri, artifact_location
        self.experiment_id: str | None = None
        with _wrap_mlflow_call(uri):
            self._client = MlflowClient(uri)

    def list_experiments(self) -> list[Experiment]:
        # The first request is not retried, so that a wrong address fails at once.
        with _wrap_mlflow_call(self._uri):
            experiments = _collect_pages(partial(self._client.search_experiments, ViewType.ALL))
        return [_convert_experiment(experiment) for experiment in experiments]

    def filter_experiments(self, experiments: list[Experiment], trial_keys: list[str]) -> list[Experiment]:
        experiment_ids = [experiment.id for experiment in experiments]
        search = partial(
            self._call_with_retry, self._client.search_runs, experiment_ids, run_view_type=ViewType.ALL
        )
        matching_ids = {
            run.info.experiment_id
            for key in (trial_keys[:MAX_PROBED_KEYS] if experiments else [])
            for run in search(f"tags.`{KEY_TAG}` = {key!r}")
        }
        return [experiment for experiment in experiments if experiment.id in matching_ids]

    def create_experiment(self, name: str) -> Experiment:
        with _wrap_mlflow_call(self._uri):
            experiment_id = self._client.create_experiment(name, self._artifact_location)
            return _convert_experiment(self._client.get_experiment(experiment_id))

    def list_runs(self) -> list[Run]:
        return [
            Run(run.info.run_id, {name: run.data.tags[name] for name in READ_TAGS if name in run.data.tags})
            for run in sorted(
                self._search_runs("status != 'RUNNING'"), key=lambda run: run.info.end_time or 0
            )
        ]

    def add_run(self, run: NewRun) -> str:
        """Store `run`. The terminal status commits it, so it is written last."""
        start, params = (
            get_time_ms() - int(run.seconds * 1000),
            [Param(*param) for param in run.params.items()],
        )
        run_id = self._call_with_retry(
            self._client.create_run, self.experiment_id, start, run.tags, run.name
        ).info.run_id
        self._call_with_retry(
            self._client.log_batch, run_id, _convert_metrics(run.metrics), params, synchronous=True
        )
        self.log_artifacts(run_id, run.artifacts)
        self._call_with_retry(self._client.set_terminated, run_id, "FAILED" if run.failed else "FINISHED")
        return run_id

    def update_runs(self, updates: dict[str, tuple[dict[str, str], list[MetricPoint]]]) -> None:
        for run_id, (tags, metrics) in updates.items():
            run_tags = [RunTag(*tag) for tag in tags.items()]
            self._call_with_retry(
                self._client.log_batch, run_id, _convert_metrics(metrics), tags=run_tags, synchronous=True
            )

    def log_artifacts(self, run_id: str, artifacts: dict[str, bytes]) -> None:
        with tempfile.TemporaryDirectory() as directory:
            for name, content in artifacts.items():
                (Path(directory) / name).write_bytes(content)
            self._call_with_retry(self._client.log_artifacts, run_id, directory)

    def read_artifact(self, run_id: str, name: str) -> bytes | None:
        if name not in {info.path for info in self._call_with_retry(self._client.list_artifacts, run_id)}:
            return None
        with tempfile.TemporaryDirectory() as directory:
            return Path(
                self._call_with_retry(self._client.download_artifacts, run_id, name, directory)
            ).read_bytes()

    def repair_store(self) -> None:
        """Delete the incomplete runs that a killed driver or a duplicated request left."""
        for run in self._search_runs("status = 'RUNNING'"):
            self._call_with_retry(self._client.delete_run, run.info.run_id)

    def _search_runs(self, condition: str) -> list:
        return _collect_pages(
            partial(
                self._call_with_retry,
                self._client.search_runs,
                [self.experiment_id],
                condition,
                max_results=PAGE_SIZE,
            )
        )

    def _call_with_retry(self, request: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        """Retry `request` during an outage. MLflow's own retries do not cover an interrupted write."""
        deadline = time.monotonic() + RETRY_TIMEOUT_SECONDS
        while True:
            try:
                with _wrap_mlflow_call(self._uri):
                    return request(*args, **kwargs)
            except TransientStoreError:
                if time.monotonic() > deadline:
                    raise
            time.sleep(1)


def _collect_pages(request_page: Callable[..., Any]) -> list:
    items, token = [], None
    while True:
        page = request_page(page_token=token)
        items += page
        if not (token := page.token):
            return items


def _convert_experiment(experiment: Any) -> Experiment:
    is_deleted = experiment.lifecycle_stage == "deleted"
    return Experiment(experiment.experiment_id, experiment.name, experiment.creation_time, is_deleted)


def _convert_metrics(points: list[MetricPoint]) -> list[Metric]:
    return [Metric(point.metric, point.value, get_time_ms(), point.step) for point in points]
