import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from safetensors import SafetensorError

from weakgraph.bench.utils.cache import (
    get_cache_directory,
    load_or_compute_tensors,
    load_tensors,
    save_tensors,
)


def test_save_tensors_round_trips():
    matrix = torch.arange(6.0).reshape(2, 3)
    expected = {
        "matrix": matrix,
        "shared": matrix.T,
        "scalar": torch.tensor(3),
        "empty": torch.empty(4, 0),
        "mask": matrix > 2,
        "half": matrix.bfloat16(),
    }
    save_tensors("kinds", expected)
    torch.testing.assert_close(load_tensors("kinds"), expected)
    save_tensors("nothing", {})
    assert load_tensors("nothing") == {}
    assert load_tensors("never saved") is None


@pytest.mark.parametrize(
    "corrupt", [lambda content: content[:-4], lambda content: b"", lambda content: content[:-1] + b"\x01"]
)
def test_load_or_compute_tensors_recomputes_corrupt_entry(corrupt):
    save_tensors("corrupt", {"a": torch.ones(8)})
    (file,) = get_cache_directory().glob("tensors/corrupt.*")
    file.write_bytes(corrupt(file.read_bytes()))
    assert load_tensors("corrupt") is None
    load_or_compute_tensors("corrupt", lambda: {"a": torch.zeros(2)})
    assert load_tensors("corrupt")["a"].tolist() == [0, 0]


def test_load_or_compute_tensors_computes_once_under_concurrency():
    calls = []

    def compute():
        calls.append(time.sleep(0.1))
        return {"a": torch.ones(1)}

    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: load_or_compute_tensors("raced", compute)["a"].item(), range(4)))
    assert (len(calls), results) == (1, [1] * 4)


def test_load_or_compute_tensors_tolerates_unwritable_cache(tmp_path, monkeypatch, caplog):
    (tmp_path / "file").touch()
    monkeypatch.setenv("WEAKGRAPH_CACHE", str(tmp_path / "file"))
    for _ in range(2):
        assert load_or_compute_tensors("any", lambda: {"a": torch.ones(2)})["a"].tolist() == [1, 1]
    assert caplog.text.count("Set WEAKGRAPH_CACHE") == 1


def test_save_tensors_removes_temporary_file_on_full_disk(tmp_path, monkeypatch, caplog):
    def write_partially(tensors, path, metadata):
        path.write_bytes(b"partial")
        raise SafetensorError("Error while serializing: I/O error: No space left on device (os error 28)")

    monkeypatch.setenv("WEAKGRAPH_CACHE", str(tmp_path))
    monkeypatch.setattr("safetensors.torch.save_file", write_partially)
    assert load_or_compute_tensors("any", lambda: {"a": torch.ones(2)})["a"].tolist() == [1, 1]
    assert "No space left" in caplog.text and not list(tmp_path.glob("tensors/*"))
