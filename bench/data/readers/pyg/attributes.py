"""The attributes of a user's PyG graphs, joined into matrices."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from weakgraph.bench.data.readers.pyg.graphs import Graph, get_length, to_tensor
from weakgraph.bench.utils.errors import InputError
from weakgraph.methods.specs import Level


class Attributes:
    """Records which attributes were read, so that the others can be reported."""

    def __init__(self, graphs: list[Graph], sizes: list[int], level: Level) -> None:
        self.graphs, self.sizes, self.level = graphs, sizes, level
        self.num_items = sizes[0] if level == "node" else len(graphs)
        self.names = list(dict.fromkeys(name for graph in graphs for name in graph))
        self.used: set[str] = set()

    def get_values(self, name: str) -> list[Any]:
        self.used.add(name)
        for index, graph in enumerate(self.graphs):
            if name not in graph:
                raise InputError(f"Graph {index} has no {name}, and other graphs have one.")
        return [graph[name] for graph in self.graphs]

    def has_row_per_node(self, name: str) -> bool:
        pairs = zip(self.graphs, self.sizes, strict=True)
        return all(get_length(graph[name]) == size for graph, size in pairs if name in graph)

    def is_text(self, name: str) -> bool:
        value = next(graph[name] for graph in self.graphs if name in graph)
        if isinstance(value, Tensor):
            return False
        values = value if isinstance(value, list | tuple) else np.ravel(value)
        return any(isinstance(element, str) for element in values)

    def read_numbers(self, name: str, per: Level) -> Tensor:
        """Return a matrix with a row per node or per graph."""
        parts: list[Tensor] = []
        for index, (value, size) in enumerate(zip(self.get_values(name), self.sizes, strict=True)):
            try:
                tensor = to_tensor(value)
            except (RuntimeError, TypeError, ValueError) as error:
                raise InputError(
                    f"{name} must be numbers, and in graph {index} it is this {type(value).__name__}: "
                    f"{str(value)[:40]}."
                ) from error
            if get_length(tensor) != size if per == "node" else tensor.squeeze().ndim > 1:
                expected = f"one row per node: {size:,}" if per == "node" else "one row per graph"
                raise InputError(
                    f"{name} has shape {list(tensor.shape)} in graph {index}, and needs {expected}."
                )
            parts.append(tensor.reshape(size if per == "node" else 1, -1))
            if parts[-1].shape[1] != parts[0].shape[1]:
                raise InputError(
                    f"{name} needs one row per {per}, equally wide in every graph; its width is "
                    f"{parts[0].shape[1]} in graph 0 and {parts[-1].shape[1]} in graph {index}."
                )
        return torch.cat(parts)

    def read_text(self, name: str, per: Level) -> list[str]:
        """Return a string per node or per graph, which is empty for None and NaN."""
        texts = []
        for index, (value, size) in enumerate(zip(self.get_values(name), self.sizes, strict=True)):
            cells = np.array(value.tolist() if isinstance(value, Tensor) else value, dtype=object).ravel()
            if len(cells) != (size if per == "node" else 1):
                raise InputError(
                    f"{name} has {len(cells):,} values in graph {index}, and needs one per {per}."
                )
            texts += ["" if cell is None or cell != cell else str(cell).strip() for cell in cells]
        return texts

    def validate_item_level(self, name: str, advice: str) -> None:
        """In graphs of equal size, a value per node would pass for a row of values per graph."""
        if self.level == "graph" and max(self.sizes) > 1 and self.has_row_per_node(name):
            raise InputError(
                f"{name} has a value per node, but several graphs make a graph task, which needs {advice}. "
                "For a node task, join the graphs into one Data."
            )
