"""Format detection for a user's path."""

import shutil

import pytest

from tests.support.data.raw_files import write_tu
from tests.support.datasets import NODE_TASK, load_test_dataset, write_files
from weakgraph.bench.utils.errors import InputError


@pytest.mark.parametrize("writer", [write_tu, lambda directory: write_files(directory, NODE_TASK)])
def test_read_files_zip_equals_directory(tmp_path, writer):
    directory = writer(tmp_path / "root" / "inner")
    write_files(tmp_path / "root" / "__MACOSX", {"._Mine_A": "junk"}, ".txt")
    from_zip = load_test_dataset(shutil.make_archive(str(tmp_path / "packed"), "zip", tmp_path / "root"))
    assert (from_zip.name, from_zip.fingerprint) == ("packed", load_test_dataset(directory).fingerprint)


@pytest.mark.parametrize("name", ["a.zip", "a.npz", "nodes.csv"])
def test_read_files_rejects_unsupported_file(tmp_path, name):
    (tmp_path / name).write_text("id,label\n")
    with pytest.raises(InputError, match=name):
        load_test_dataset(tmp_path / name)
