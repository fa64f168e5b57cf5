import os

import pytest

from tests.support.recording import (
    execute_sql,
    record_trials,
)
from weakgraph.bench.tracking.manifest import read_manifest, write_manifest
from weakgraph.bench.tracking.ui import serve_ui
from weakgraph.bench.utils.errors import InputError


def test_serve_ui_rejects_a_newer_schema(tmp_path, plan, monkeypatch):
    record_trials(tmp_path, plan)
    execute_sql(tmp_path / "mlflow.db", "UPDATE alembic_version SET version_num = 'ffffffffffff'")
    monkeypatch.setattr(os, "execve", lambda *arguments: pytest.fail("The server was started."))
    with pytest.raises(InputError, match=r"newer MLflow.*Upgrade mlflow"):
        serve_ui(tmp_path, 0, print)


def test_serve_ui_reports_the_address_of_a_tracking_server(tmp_path, plan):
    record_trials(tmp_path, plan)
    write_manifest(
        tmp_path, read_manifest(tmp_path).model_copy(update={"tracking_uri": "http://127.0.0.1:9"})
    )
    messages = []
    serve_ui(tmp_path, 0, messages.append)
    (message,) = messages
    assert "(id 1) at http://127.0.0.1:9" in message
