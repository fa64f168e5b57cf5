"""Downloads from a mirror directory or server."""

import hashlib
import pickle
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from tests.support.data.raw_files import PicklePayload
from tests.support.datasets import load_test_dataset
from weakgraph.bench.data.download import fetch_file
from weakgraph.bench.utils.cache import get_cache_directory
from weakgraph.bench.utils.errors import InputError


@pytest.fixture
def server(mirror_directory, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=mirror_directory)
    ) as http_server:
        threading.Thread(target=http_server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{http_server.server_port}"
        http_server.shutdown()


@pytest.mark.parametrize("kind", ["directory", "file URL", "web"])
def test_fetch_file_caches_and_replaces_damaged_file(kind, mirror_directory, server, monkeypatch):
    address = {
        "directory": str(mirror_directory),
        "file URL": mirror_directory.as_uri(),
        "web": f"{server}/",
    }[kind]
    monkeypatch.setenv("WEAKGRAPH_MIRROR", address)
    (mirror_directory / "tu/a").write_bytes(b"data")
    fetch = partial(fetch_file, "tu/a", f"{server}/absent", hashlib.sha256(b"data").hexdigest())
    fetch().write_bytes(b"damaged")
    assert fetch().read_bytes() == b"data"
    (mirror_directory / "tu/a").unlink()
    assert fetch().read_bytes() == b"data"


def test_fetch_file_error_names_file_and_mirror(server, monkeypatch):
    with pytest.raises(InputError, match=r"tu/MUTAG.zip.*No such file.*WEAKGRAPH_MIRROR"):
        load_test_dataset("MUTAG")
    monkeypatch.delenv("WEAKGRAPH_MIRROR")
    with pytest.raises(InputError, match=r"tu/a .*404.*Set WEAKGRAPH_MIRROR"):
        fetch_file("tu/a", f"{server}/absent", None)
    assert not list(get_cache_directory().glob("downloads/tu/*"))


def test_fetch_file_discards_pickle_with_wrong_hash(mirror_directory, tmp_path):
    for part in ("x", "tx", "allx", "y", "ty", "ally", "graph", "test.index"):
        (mirror_directory / f"planetoid/ind.cora.{part}").write_bytes(
            pickle.dumps(PicklePayload(tmp_path / "ran"))
        )
    with pytest.raises(InputError, match=r"ind.cora.x.*SHA256"):
        load_test_dataset("Cora")
    assert not (tmp_path / "ran").exists()
    assert not list(get_cache_directory().glob("downloads/planetoid/*"))
