import pytest

from tests.support.recording import (
    ACCURACIES,
    create_shared_database,
    downgrade_manifest,
    execute_sql,
    read_files,
    record_trials,
)
from weakgraph import bench
from weakgraph.bench.tracking.manifest import read_manifest
from weakgraph.bench.tracking.recorder import Recorder, read_stored_runs

RENAME = "UPDATE experiments SET name = 'renamed' WHERE experiment_id = 1"
INSERT = "INSERT INTO experiments (name, lifecycle_stage) VALUES (?, 'active')"


@pytest.fixture(params=["own database", "MLflow's client"])
def store(request, tmp_path, plan):
    """The results directory and its database."""
    directory = tmp_path / "out"
    database = (
        directory / "mlflow.db" if request.param == "own database" else create_shared_database(tmp_path)
    )
    record_trials(directory, plan, f"sqlite:///{database}")
    return directory, database


@pytest.mark.parametrize("case", ["format 2", "format 1", "format 1, old name reused"])
def test_find_experiment_follows_a_rename(store, plan, case):
    directory, database = store
    execute_sql(database, RENAME)
    if case != "format 2":
        name = downgrade_manifest(directory)
        if case.endswith("reused"):
            execute_sql(database, INSERT, name)
    files, experiments = read_files(directory.parent), execute_sql(database, "SELECT * FROM experiments")
    assert bench.load_tables(directory).runs["accuracy"].tolist() == ACCURACIES
    assert len(read_stored_runs(directory)) == 2
    assert read_files(directory.parent) == files

    assert len(Recorder(directory, plan.info, plan.cell_infos, None).runs) == 2
    assert (read_manifest(directory).format, read_manifest(directory).experiment_id) == (2, "1")
    assert execute_sql(database, "SELECT * FROM experiments") == experiments


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("lifecycle_stage = 'deleted'", "was deleted.*restore --experiment-id 1"),
        ("experiment_id = 9", "no longer exists"),
        ("creation_time = 1", "no longer exists"),
    ],
)
def test_find_experiment_rejects_a_deleted_or_replaced_experiment(tmp_path, plan, assignment, message):
    record_trials(tmp_path, plan)
    execute_sql(tmp_path / "mlflow.db", f"UPDATE experiments SET {assignment} WHERE experiment_id = 1")
    for open_directory in (
        bench.load_tables,
        read_stored_runs,
        lambda path: Recorder(path, plan.info, plan.cell_infos, None),
    ):
        with pytest.raises(bench.InputError, match=message):
            open_directory(tmp_path)


def test_find_experiment_rejects_an_ambiguous_rename(tmp_path, plan):
    record_trials(tmp_path, plan)
    downgrade_manifest(tmp_path)
    execute_sql(database := tmp_path / "mlflow.db", RENAME)
    execute_sql(database, INSERT, "copy")
    execute_sql(database, "UPDATE runs SET experiment_id = 2 WHERE rowid = 1")
    with pytest.raises(bench.InputError, match=r"'renamed' \(id 1\), 'copy' \(id 2\)"):
        bench.load_tables(tmp_path)


def test_find_experiment_never_adopts_the_experiment_of_another_directory(tmp_path, plan):
    database = create_shared_database(tmp_path)
    record_trials(tmp_path / "other", plan, f"sqlite:///{database}")
    (directory := tmp_path / "empty").mkdir()
    Recorder(directory, plan.info, plan.cell_infos, f"sqlite:///{database}")
    downgrade_manifest(directory)
    assert Recorder(directory, plan.info, plan.cell_infos, None).runs == {}
