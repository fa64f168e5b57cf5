"""Conversion of batches to PyG objects. PyG is imported on use, since that takes seconds."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

if TYPE_CHECKING:
    from torch_geometric.data import Data

    from weakgraph.methods.graph.batch import Batch


def _get_private_copy(cache: dict[Any, Any] | None, name: str, create: Callable[[], Tensor]) -> Tensor:
    """Return the cached result of `create`, and call it again if a model has modified that in place."""
    if cache is None:
        return create()
    tensor, version = cache.get(("pyg", name), (None, None))
    if tensor is None or tensor._version != version:
        tensor = create()
        cache["pyg", name] = tensor, tensor._version
    return tensor


def convert_graphs(batch: Batch) -> list[Data]:
    """Return each graph of `batch` as a new PyG `Data`."""
    from torch_geometric.data import Data

    data, edge_counts = convert_batch(batch), batch.adjacency.ptr[batch.ptr].diff()
    edge_index = data.edge_index - batch.ptr[:-1].repeat_interleave(edge_counts)
    parts = {
        "x": data.x.clone().split(batch.sizes.tolist()),
        "edge_index": edge_index.split(edge_counts.tolist(), 1),
        **{
            name: data[name].split(edge_counts.tolist())
            for name in ("edge_attr", "edge_weight")
            if name in data
        },
    }
    return [Data(**dict(zip(parts, values, strict=True))) for values in zip(*parts.values(), strict=True)]


def convert_batch(batch: Batch) -> Data:
    """Return `batch` as a new PyG `Batch`, whose tensors do not alias the dataset's."""
    from torch_geometric.data import Batch as PyGBatch

    x, adjacency, cache = batch.x, batch.adjacency, vars(batch).setdefault("_pyg_tensors", {})
    creators = {
        "edge_index": lambda: torch.stack([adjacency.col, adjacency.row]),
        "batch": batch.owner.clone,
        "ptr": batch.ptr.clone,
    }
    optional = {"edge_attr": batch.edge_attr, "edge_weight": batch.edge_weight, "root_n_id": batch.root_index}
    creators |= {name: tensor.clone for name, tensor in optional.items() if tensor is not None}
    return PyGBatch(
        x=_get_private_copy(x.memo, "x", lambda: x.dense().clone() if x.is_plain else x.dense()),
        **{name: _get_private_copy(cache, name, create) for name, create in creators.items()},
    )
