"""The layer stack that the classic baselines share."""

from dataclasses import replace
from typing import Any, ClassVar, Literal, NamedTuple

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional as F

from weakgraph.methods.base.method import Method, Params, Task
from weakgraph.methods.baselines.gnn.layers import LinearLayer
from weakgraph.methods.graph.batch import Batch
from weakgraph.methods.graph.items import Items
from weakgraph.methods.graph.receptive_field import extract_receptive_field
from weakgraph.methods.graph.whole_graph import use_whole_graph
from weakgraph.methods.ops.csr import CSRMatrix
from weakgraph.methods.ops.features import Features, dropout_features, normalize_rows, should_normalize_rows
from weakgraph.methods.ops.layers import BatchNorm, dropout
from weakgraph.methods.ops.losses import candidate_loss
from weakgraph.methods.specs import Outline

_NORMS = {"none": nn.Identity, "layer": nn.LayerNorm, "batch": BatchNorm}


class StackParams(Params):
    lr: float = Field(0.01, gt=0, description="Adam's learning rate.")
    weight_decay: float = Field(5e-4, ge=0, description="Adam's weight decay.")
    batch_size: int = Field(32, ge=1, description="Graph tasks: number of training graphs per step.")
    layers: int = Field(2, ge=1, description="Number of layers.")
    width: int = Field(64, ge=1, description="Hidden size.")
    dropout: float = Field(0.5, ge=0, lt=1, description="Dropout probability after each hidden layer.")
    input_dropout: bool = Field(True, description="Node tasks: also apply `dropout` to the features.")
    residual: bool = Field(False, description="Add a linear map of each hidden layer's input to its output.")
    norm: Literal["none", "layer", "batch"] = Field("none", description="Normalization of hidden layers.")
    feature_norm: Literal["auto", "l1", "none"] = Field(
        "auto",
        description="Scaling of each node's features. `auto` is `l1` for word counts (over 256 nonnegative "
        "features, under 15% nonzero), and otherwise `none`.",
    )


class GNNParams(StackParams):
    layers: int = Field(2, ge=1, description="Number of message-passing layers.")
    linear_output: bool = Field(
        False, description="Node tasks: make every layer hidden, and add a linear output layer."
    )
    pooling: Literal["mean", "sum"] = Field("mean", description="Graph tasks: readout over a graph's nodes.")


class NetworkInputs(NamedTuple):
    x: Features
    adjacencies: list[CSRMatrix]
    """The matrix of each hop, [num_targets, num_sources]."""
    output_index: Tensor | None
    """On a node task, each item's row in the last hop's output."""


class LayerStack(Method):
    """Base class of `mlp`, `appnp` and the GNNs: hidden layers, then an output layer.

    A hidden layer is dropout(activation(norm(layer(H) + residual(H)))). Node tasks are trained full-batch,
    but only the rows that the items' logits depend on are computed.
    """

    Params: ClassVar[type[StackParams]] = StackParams
    normalizes_rows: Tensor

    def __init__(self, task: Task, params: StackParams, has_linear_output: bool = False) -> None:
        super().__init__(task, params)
        self.level = task.graphs.level
        *input_widths, last_width = (
            task.graphs.features,
            *[params.width] * (params.layers - (not has_linear_output)),
        )
        self.hidden = nn.ModuleList(self.create_layer(width, params.width) for width in input_widths)
        self.residuals = nn.ModuleList(
            LinearLayer(width, params.width) for width in input_widths if params.residual
        )
        self.norms = nn.ModuleList(_NORMS[params.norm](params.width) for _ in input_widths)
        create_output = LinearLayer if has_linear_output else self.create_output_layer
        self.output = create_output(last_width, task.classes)
        # A buffer, so that a saved model scales new graphs in the same way, whatever their density.
        normalizes_rows = should_normalize_rows(task.graphs.x, params.feature_norm)
        self.register_buffer("normalizes_rows", torch.tensor(normalizes_rows))

    @classmethod
    def unused(cls, outline: Outline, params: Any) -> set[str]:
        names = {"batch_size", "pooling"} if outline.level == "node" else {"input_dropout", "linear_output"}
        return names & cls.Params.model_fields.keys()

    def create_layer(self, num_inputs: int, num_outputs: int) -> nn.Module:
        """Return a hidden layer, which is called with features and an adjacency."""
        return LinearLayer(num_inputs, num_outputs)

    def create_output_layer(self, num_inputs: int, num_classes: int) -> nn.Module:
        """Return the layer that computes the logits, unless there is a linear output layer."""
        return self.create_layer(num_inputs, num_classes)

    def apply_activation(self, h: Tensor) -> Tensor:
        """Apply the hidden layers' nonlinearity."""
        return F.relu(h)

    def get_adjacency(self, batch: Batch) -> CSRMatrix:
        """Return the matrix of one hop, `[num_nodes, num_nodes]`."""
        return batch.normalised

    def get_num_hops(self) -> int:
        """Return the number of products with the adjacency."""
        return self.params.layers

    def compute_logits(self, x: Features, adjacencies: list[CSRMatrix], batch: Batch) -> Tensor:
        """Return a row of logits per graph, or per target node of the last hop."""
        raise NotImplementedError

    def apply_hidden_layers(self, h: Features, adjacencies: list[CSRMatrix] | None = None) -> Features:
        """Return the last hidden layer's output. Linear layers need no `adjacencies`."""
        for index, (layer, norm) in enumerate(zip(self.hidden, self.norms, strict=True)):
            adjacency = adjacencies[index] if adjacencies else None
            output = layer(h, adjacency)
            if self.residuals:
                output = output + self.residuals[index](h, adjacency)
            h = dropout(self.apply_activation(norm(output)), self.params.dropout, self.training)
        return h

    def _build_inputs(self, batch: Batch, uses_all_nodes: bool) -> NetworkInputs:
        num_hops = self.get_num_hops()
        adjacency = self.get_adjacency(batch) if num_hops else batch.adjacency
        if uses_all_nodes:
            output_index = batch.items if self.level == "node" else None
            x = batch.x.values if batch.x.index is None else batch.x.dense()
            return NetworkInputs(x, [adjacency] * num_hops, output_index)
        field = extract_receptive_field(adjacency, batch.items, num_hops)
        return NetworkInputs(batch.x.select(field.nodes).values, field.adjacencies, field.output_index)

    def _get_inputs(self, batch: Batch) -> NetworkInputs:
        # In training, batch norm's statistics depend on every node.
        uses_all_nodes = self.level == "graph" or (self.training and self.params.norm == "batch")
        cache = vars(batch).setdefault("_network_inputs", {})
        key = type(self), self.get_num_hops(), uses_all_nodes
        if key not in cache:
            cache[key] = self._build_inputs(batch, uses_all_nodes)
        return cache[key]

    def batches(self, graphs: Items) -> Items:
        items = use_whole_graph(graphs)
        return replace(items, x=normalize_rows(items.x)) if self.normalizes_rows else items

    def predict(self, batch: Batch) -> Tensor:
        x, adjacencies, output_index = self._get_inputs(batch)
        if output_index is None:
            return self.compute_logits(x, adjacencies, batch)
        x = dropout_features(x, self.params.dropout, self.training and self.params.input_dropout)
        return self.compute_logits(x, adjacencies, batch).index_select(0, output_index)

    def loss(self, batch: Batch, rows: Tensor, candidates: Tensor) -> Tensor:
        return candidate_loss(self.predict(batch), candidates)


class GNN(LayerStack):
    """A stack of message-passing layers. On graph tasks, a linear layer classifies the pooled nodes."""

    Params: ClassVar[type[GNNParams]] = GNNParams

    def __init__(self, task: Task, params: GNNParams) -> None:
        super().__init__(task, params, params.linear_output or task.graphs.level == "graph")

    def compute_logits(self, x: Features, adjacencies: list[CSRMatrix], batch: Batch) -> Tensor:
        h = self.apply_hidden_layers(x, adjacencies)
        if self.level == "node":
            return self.output(h, adjacencies[-1])
        assert isinstance(h, Tensor)
        return self.output((batch.readout if self.params.pooling == "mean" else batch.sum_readout) @ h)
