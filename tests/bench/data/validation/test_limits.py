"""Size limits."""

import re

import pytest

from tests.support.datasets import NODE_TASK, load_test_dataset, write_files
from weakgraph.bench.data.validation import limits
from weakgraph.bench.utils.errors import InputError


@pytest.mark.parametrize("limit", [name for name in limits.LIMITS if name != "table cells"])
def test_check_limit_rejects_oversized_data(tmp_path, monkeypatch, limit):
    monkeypatch.setenv("WEAKGRAPH_CACHE", str(tmp_path / "cache"))
    monkeypatch.setitem(limits.LIMITS, limit, 2)
    with pytest.raises(InputError, match=re.escape(f"{limit}; the limit is 2")):
        edges = "source,target,length\n007,NA,1\nNA,n4,2\nn4,n5,3\n"
        dataset = load_test_dataset(write_files(tmp_path, NODE_TASK | {"edges": edges}))
        dataset.resolve_edge_inputs(["edge_attr"])
