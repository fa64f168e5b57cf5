import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from weakgraph.bench.tracking import mlflow_store
from weakgraph.bench.tracking.recorder import Recorder
from weakgraph.bench.tracking.store import RequestRejectedError
from weakgraph.bench.utils.errors import InputError


@pytest.fixture
def mock_server(monkeypatch):
    """Yield a loopback server's URI, and the responses that it sends before it starts to answer 200."""
    responses = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, body = responses.pop(0) if responses else (200, b"{}")
            self.send_response(status)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", responses
        server.shutdown()


def create_client_store(uri):
    store = mlflow_store.MlflowClientStore(uri, None)
    store.experiment_id = "1"
    return store


@pytest.mark.parametrize("body", [b"<html>proxy</html>", b'{"message": "proxy"}'])
@pytest.mark.parametrize(("status", "hint"), [(401, "MLFLOW_TRACKING_USERNAME"), (413, "size limit")])
def test_client_store_does_not_retry_a_client_error(mock_server, status, hint, body):
    uri, responses = mock_server
    responses.append((status, body))
    with pytest.raises(RequestRejectedError, match=f"HTTP {status}.*{hint}"):
        create_client_store(uri).list_runs()


@pytest.mark.parametrize("status", [408, 429, 502])
def test_client_store_retries_an_outage(mock_server, status):
    uri, responses = mock_server
    responses.append((status, b"unavailable"))
    assert create_client_store(uri).list_runs() == []
    assert responses == []


def test_recorder_reports_missing_credentials(mock_server, tmp_path, plan):
    uri, responses = mock_server
    responses.append((401, b"{}"))
    with pytest.raises(InputError, match="HTTP 401"):
        Recorder(tmp_path, plan.info, plan.cell_infos, uri)


def test_recorder_names_a_missing_database_driver(mock_server, tmp_path, plan, monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg2", None)
    uri = mock_server[0].replace("http", "postgresql+psycopg2") + "/mlflow"
    with pytest.raises(InputError, match="needs the Python module psycopg2"):
        Recorder(tmp_path, plan.info, plan.cell_infos, uri)
    assert not (tmp_path / "manifest.json").exists()
