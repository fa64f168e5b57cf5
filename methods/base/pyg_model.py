"""A method that wraps an unmodified PyG model."""

import inspect
from collections.abc import Callable
from typing import Any, ClassVar

import torch
from pydantic import Field
from torch import Tensor, nn

from weakgraph.methods.base.method import Method, Params, Task
from weakgraph.methods.graph.batch import Batch
from weakgraph.methods.graph.items import GraphItems, Items
from weakgraph.methods.graph.subgraphs import SubgraphItems
from weakgraph.methods.graph.whole_graph import use_whole_graph
from weakgraph.methods.ops.losses import candidate_loss
from weakgraph.methods.specs import Outline

TENSOR_INPUTS = ("x", "edge_index", "edge_weight", "edge_attr", "batch")
HARNESS_ARGUMENTS = ("in_channels", "out_channels", "edge_dim")
_PROBE_GRAPH_SIZES = (5, 6, 7)


class ModelInterfaceError(TypeError):
    """The model's `forward` takes or returns something that the harness cannot use."""


class ModelParams(Params):
    """The shared parameters, with the defaults of PyG's examples."""

    lr: float = Field(0.01, gt=0, description="Adam's learning rate.")
    weight_decay: float = Field(5e-4, ge=0, description="Adam's weight decay.")


def resolve_forward_inputs(model: nn.Module) -> dict[str, str]:
    """Map each parameter of `model.forward` that the harness supplies to "data" or a tensor's name."""
    parameters = [
        parameter
        for parameter in inspect.signature(model.forward).parameters.values()
        if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    ]
    # PyG's `Sequential` takes `**kwargs`, and declares their names.
    if declared_names := getattr(getattr(model, "signature", None), "param_dict", None):
        parameters = [inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY) for name in declared_names]
    required = [parameter.name for parameter in parameters if parameter.default is parameter.empty]
    if len(required) == 1 and required[0] not in ("x", "edge_index"):
        # torch's own modules call their tensor `input`.
        return {required[0]: "x" if required[0] == "input" else "data"}
    supported = (*TENSOR_INPUTS, "data")
    inputs = {parameter.name: parameter.name for parameter in parameters if parameter.name in supported}
    if not inputs or set(required) - inputs.keys():
        raise ModelInterfaceError(
            f"{type(model).__name__}.forward takes ({', '.join(required)}), but the harness supplies only "
            f"{', '.join(supported)}."
        )
    return inputs


class PyGModel(Method):
    """Base class of the methods that `register_model` creates."""

    Params: ClassVar[type[ModelParams]] = ModelParams
    min_batch_size = 2
    build: ClassVar[Callable[..., nn.Module]]
    loss_function: ClassVar[Callable[[Tensor, Tensor], Tensor]] = staticmethod(candidate_loss)

    def __init__(self, task: Task, params: ModelParams) -> None:
        super().__init__(task, params)
        self.level, self.num_classes = task.graphs.level, task.classes
        sizes = (task.graphs.features, task.classes, task.graphs.num_edge_features or None)
        values = dict(zip(HARNESS_ARGUMENTS, sizes, strict=True)) | dict(params)
        names = inspect.signature(self.build).parameters
        model = type(self).build(**{name: value for name, value in values.items() if name in names})
        if not isinstance(model, nn.Module):
            raise ModelInterfaceError(f"The function returned {type(model).__name__}, not an nn.Module.")
        if self.level == "graph" and any(getattr(layer, "cached", None) is True for layer in model.modules()):
            raise ModelInterfaceError(
                "A layer has cached=True, so it would apply the first batch's edges to every other graph."
            )
        self.model, self.inputs = model.to(task.graphs.device), resolve_forward_inputs(model)
        if any(map(nn.parameter.is_lazy, model.parameters())):
            # The optimizer and `state_dict()` need the shapes that the first call determines.
            with torch.no_grad():
                self.eval().predict(self.get_items(task.graphs).batch(task.train[:2]))
            self.train()

    @classmethod
    def refusal(cls, outline: Outline, params: Any) -> str | None:
        edge_dim = inspect.signature(cls.build).parameters.get("edge_dim")
        if edge_dim and edge_dim.default is edge_dim.empty and not outline.edge_features:
            return "Its function requires edge_dim, and the dataset has no edge features."
        try:
            logits = cls._run_probe(outline, params)[1]
        except ModelInterfaceError as error:
            return str(error)
        if logits is not None and logits.min() >= 0 and (logits.sum(1) - 1).abs().max() < 1e-5:
            return "Its forward returns probabilities. Return logits or log-probabilities."
        return None

    @classmethod
    def unused(cls, outline: Outline, params: Any) -> set[str]:
        return {"batch_size"} if outline.level == "node" else set()

    @classmethod
    def list_edge_inputs(cls, outline: Outline, params: Any) -> set[str]:
        method, edge_inputs = cls._run_probe(outline, params)[0], {"edge_attr", "edge_weight"}
        if method is None or "data" in method.inputs.values():
            return edge_inputs
        # PyG's own models accept both, and ignore what their layers do not support.
        return {
            name
            for name in edge_inputs & method.inputs.keys()
            if getattr(method.model, f"supports_{name}", True)
        }

    @classmethod
    def _run_probe(cls, outline: Outline, params: Any) -> tuple[PyGModel | None, Tensor | None]:
        """Build the model and call it on a small random task, to find interface errors while planning."""
        method = None
        with torch.random.fork_rng(devices=[]), torch.no_grad():
            # `torch.manual_seed` would also reseed a running trial's GPU.
            torch.default_generator.manual_seed(0)
            graphs = _create_probe_items(outline)
            items = torch.arange(len(graphs))
            try:
                method = cls(Task(graphs, items, torch.ones(len(items), outline.classes), items), params)
                return method, method.eval().predict(method.batches(graphs).batch(items))
            except ModelInterfaceError:
                raise
            except Exception:
                # The model may fit only the real graph. If not, its trials report the error in full.
                return method, None

    def batches(self, graphs: Items) -> Items:
        return use_whole_graph(graphs)

    def predict(self, batch: Batch) -> Tensor:
        data = batch.to_pyg()
        output = self.model(
            **{
                name: data if source == "data" else getattr(data, source)
                for name, source in self.inputs.items()
            }
        )
        shape = (batch.num_nodes if self.level == "node" else len(batch), self.num_classes)
        if (
            self.level == "graph"
            and isinstance(output, Tensor)
            and output.shape == shape[1:]
            and shape[0] == 1
        ):
            # `squeeze()` removes the batch dimension of a single graph.
            output = output[None]
        if not isinstance(output, Tensor) or output.shape != shape:
            actual = f"shape {list(output.shape)}" if isinstance(output, Tensor) else type(output).__name__
            raise ModelInterfaceError(
                f"On a {self.level} task, forward must return a row of logits per {self.level}, "
                f"of shape {list(shape)}, but it returned {actual}."
            )
        return output.index_select(0, batch.items) if self.level == "node" else output

    def loss(self, batch: Batch, rows: Tensor, candidates: Tensor) -> Tensor:
        return type(self).loss_function(self.predict(batch), candidates)


def _create_probe_items(outline: Outline) -> Items:
    """Return disjoint paths with random features, as graphs or as the nodes of one graph."""
    ptr = torch.tensor([0, *_PROBE_GRAPH_SIZES]).cumsum(0)
    x, nodes = torch.rand(int(ptr[-1]), outline.features), torch.arange(1, int(ptr[-1]))
    nodes = nodes[~torch.isin(nodes, ptr)]
    edge_index = torch.stack([torch.cat([nodes, nodes - 1]), torch.cat([nodes - 1, nodes])])
    edge_attr = torch.rand(edge_index.shape[1], outline.edge_features) if outline.edge_features else None
    if outline.level == "node":
        return SubgraphItems.from_edge_index(x, edge_index, edge_attr=edge_attr)
    return GraphItems.from_edge_index(x, edge_index, ptr, edge_attr=edge_attr)
