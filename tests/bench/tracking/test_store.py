"""The `Store` interface, on each of its implementations."""

import pytest

from tests.support.recording import create_shared_database, execute_sql
from weakgraph.bench.tracking.mlflow_store import MlflowClientStore
from weakgraph.bench.tracking.settings import get_sqlite_uri
from weakgraph.bench.tracking.sqlite_store import SqliteStore
from weakgraph.bench.tracking.store import CHOSEN_TAG, KEY_TAG, MetricPoint, NewRun, Run


@pytest.fixture
def database(tmp_path):
    return create_shared_database(tmp_path)


@pytest.fixture(params=[SqliteStore, MlflowClientStore])
def store(request, database, tmp_path):
    if request.param is SqliteStore:
        store = SqliteStore(database, tmp_path / "artifacts", writable=True)
    else:
        store = MlflowClientStore(get_sqlite_uri(database), (tmp_path / "artifacts").as_uri())
    store.experiment_id = store.create_experiment("sweep").id
    return store


def test_filter_experiments_selects_by_trial_key(store):
    empty = store.create_experiment("empty")
    store.add_run(NewRun("run", {KEY_TAG: "a"}))
    experiments = store.list_experiments()
    assert empty in experiments
    assert [experiment.name for experiment in store.filter_experiments(experiments, ["a", "b"])] == ["sweep"]
    assert store.filter_experiments(experiments, ["b"]) == []


def test_list_runs_returns_complete_runs_oldest_first(store, database):
    first, incomplete, last = (
        store.add_run(NewRun(key, {KEY_TAG: key, "unread": "x"}, failed=key == "c")) for key in "abc"
    )
    execute_sql(database, "UPDATE runs SET status = 'RUNNING' WHERE run_uuid = ?", incomplete)
    expected = [Run(first, {KEY_TAG: "a"}), Run(last, {KEY_TAG: "c"})]
    assert store.list_runs() == expected
    store.repair_store()
    assert store.list_runs() == expected


def test_update_runs_adds_tags_and_metrics(store, database):
    run_id = store.add_run(NewRun("run", {KEY_TAG: "a"}))
    store.update_runs(
        {run_id: ({CHOSEN_TAG: "true"}, [MetricPoint("loss", 0.5, 1), MetricPoint("loss", 0.25, 2)])}
    )
    assert store.list_runs() == [Run(run_id, {KEY_TAG: "a", CHOSEN_TAG: "true"})]
    assert execute_sql(database, "SELECT step, value FROM metrics ORDER BY step") == [(1, 0.5), (2, 0.25)]
    assert execute_sql(database, "SELECT value FROM latest_metrics") == [(0.25,)]


def test_read_artifact_returns_the_latest_content(store):
    run_id = store.add_run(NewRun("run", {}, artifacts={"a.txt": b"first", "b.txt": b"first"}))
    store.log_artifacts(run_id, {"b.txt": b"second"})
    actual = [store.read_artifact(run_id, name) for name in ("a.txt", "b.txt", "missing.txt")]
    assert actual == [b"first", b"second", None]
