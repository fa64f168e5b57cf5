"""Build methods and encoders outside a sweep, for a custom training loop."""

import warnings
from typing import Any

import torch
from torch import Tensor

from weakgraph.methods.base.method import METHODS, Method, create_task
from weakgraph.methods.encoders.base import Encoder, build_encoder
from weakgraph.methods.graph.items import GraphItems, Items
from weakgraph.methods.graph.subgraphs import SubgraphItems
from weakgraph.methods.ops.csr import counts_to_ptr
from weakgraph.methods.pretraining.base import OBJECTIVES, pretrain
from weakgraph.methods.specs import EncoderShape, Outline


def _concatenate_edge_values(graphs: list[Any], name: str) -> Tensor:
    parts = []
    for index, graph in enumerate(graphs):
        value, num_edges = getattr(graph, name, None), graph.edge_index.shape[1]
        if (num_rows := 0 if value is None else len(value)) != num_edges:
            raise ValueError(f"graph {index} has {num_edges} edges, but {num_rows} rows")
        if num_edges:
            parts.append(torch.as_tensor(value, device=graph.x.device).reshape(num_edges, -1).float())
    matrix = torch.cat(parts)
    if name == "edge_weight" and matrix.shape[1] != 1:
        raise ValueError(f"it has {matrix.shape[1]} values per edge")
    return matrix[:, 0] if name == "edge_weight" else matrix


def _concatenate_edge_data(graphs: list[Any]) -> dict[str, Tensor]:
    """Return those of `edge_attr` and `edge_weight` that the graphs have, as float tensors."""
    edge_data = {}
    for name in ("edge_attr", "edge_weight"):
        if any(getattr(graph, name, None) is not None for graph in graphs):
            try:
                edge_data[name] = _concatenate_edge_values(graphs, name)
            except (RuntimeError, TypeError, ValueError) as error:
                # Most methods never read it.
                warnings.warn(f"{name} is invalid and is omitted: {error}.", stacklevel=3)
    return edge_data


def from_pyg(data: Any, subgraph_limit: int | None = 256) -> Items:
    """Convert PyG data to items, preserving their order, `x`, `edge_attr` and `edge_weight`.

    Args:
        data: One `Data` object, whose nodes are the items, or a list or `Dataset` of graphs.
        subgraph_limit: The maximum number of nodes in a node's subgraph, or None for no limit. It applies to
            node tasks only.

    Returns:
        The items, on the device of `data`.
    """
    if hasattr(data, "keys"):
        return SubgraphItems.from_edge_index(
            data.x.float(), data.edge_index, subgraph_limit, **_concatenate_edge_data([data])
        )
    graphs = list(data)
    x = torch.cat([graph.x for graph in graphs]).float()
    ptr = counts_to_ptr(torch.tensor([len(graph.x) for graph in graphs], device=x.device))
    edges = [graph.edge_index + start for graph, start in zip(graphs, ptr, strict=False)]
    return GraphItems.from_edge_index(x, torch.cat(edges, 1), ptr, **_concatenate_edge_data(graphs))


def pretrained_encoder(
    graphs: Items, objective: str, shape: EncoderShape, seed: int = 0, **params: Any
) -> Encoder:
    """Pretrain an encoder without labels.

    Args:
        graphs: The items to pretrain on.
        objective: A name in `OBJECTIVES`, such as "graphcl".
        shape: The encoder's architecture and dimensions.
        seed: The seed of the initialization and of the training.
        **params: The objective's parameters.

    Returns:
        The encoder after the last epoch, on the device of `graphs`.
    """
    weights = pretrain(
        objective, shape, graphs.select_edge_inputs(()), OBJECTIVES[objective].Params(**params), seed
    )
    return build_encoder(shape, weights).to(graphs.device)


def make_method(
    name: str,
    graphs: Items,
    train: Tensor,
    candidates: Tensor,
    encoder: Encoder | None = None,
    *,
    source: Items | None = None,
    **params: Any,
) -> Method:
    """Build a registered method as an `nn.Module`.

    Args:
        name: A name in `METHODS`, such as "srp".
        graphs: All items of the dataset, as returned by `from_pyg`.
        train: Indices of the training items in `graphs`, `[num_train]`.
        candidates: Their 0/1 candidate sets, `[num_train, num_classes]`.
        encoder: The pretrained encoder, if the method uses one. The method receives a copy.
        source: The items that `encoder` was pretrained on, if they are not `graphs`. `graphlora-transfer`
            requires them.
        **params: The method's parameters.

    Returns:
        The method, in training mode, on the device of `graphs`. One that has `fit` and no `loss` is
        returned fitted.

    Raises:
        ValueError: If an argument is invalid, or the method does not support the task.
    """
    method_class = METHODS[name]
    if method_class.uses_encoder != (encoder is not None):
        if encoder is None:
            raise ValueError(f"{name} needs an encoder, but encoder=None.")
        raise ValueError(f"{name} takes no encoder, but encoder={encoder.shape}.")
    if source is not None and (encoder is None or source.features != encoder.shape.features):
        expected = "encoder=None" if encoder is None else f"the encoder takes {encoder.shape.features}"
        raise ValueError(
            f"source must be the encoder's pretraining data, but it has {source.features} features "
            f"and {expected}."
        )
    if candidates.dim() != 2 or len(candidates) != len(train) or not candidates.any(1).all():
        raise ValueError(
            "candidates must have one 0/1 row per training item, and no empty row; "
            f"got shape {list(candidates.shape)} for {len(train)} training items."
        )
    method_params, shape = method_class.Params(**params), None if encoder is None else encoder.shape
    outline = Outline(
        graphs.level,
        graphs.features,
        candidates.shape[1],
        bool(candidates.sum(1).max() > 1),
        shape,
        source is not None,
        graphs.num_edge_features,
    )
    if reason := method_class.refusal(outline, method_params):
        raise ValueError(f"{name}: {reason}")
    if graphs.edge_data is not None:
        graphs = graphs.select_edge_inputs(method_class.list_edge_inputs(outline, method_params))
    weights = None if encoder is None else encoder.state_dict()
    task = create_task(method_class, graphs, train, candidates, encoder_shape=shape, encoder_weights=weights)
    with torch.no_grad():
        task.prepared.update(method_class.prepare(graphs, task.encoder and task.encoder.eval()))
        task.prepared.update({} if source is None else method_class.prepare_source(source))
    method = method_class(task, method_params).to(graphs.device)
    method.before_training(task)
    method.train()
    if method_class.overrides("fit") and not method_class.overrides("loss"):
        for _ in method.fit(task):
            pass
    return method
