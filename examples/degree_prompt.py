"""Example plugin: a prompt method that subclasses `Adapter`."""

from typing import ClassVar

import torch
from torch import nn

from weakgraph.methods import METHODS, Adapter, AdapterParams, Batch, Field, LowRank, Prompt, Rows, Task


class DegreeParams(AdapterParams):
    buckets: int = Field(4, ge=1, description="Number of degree buckets, each twice as wide as the last.")


class DegreeVectors(Prompt):
    is_local = True

    def __init__(self, num_layers: int, num_buckets: int, width: int) -> None:
        super().__init__()
        self.vectors = nn.Parameter(torch.zeros(num_layers, num_buckets, width))

    def output(self, layer: int, h: Rows, batch: Batch) -> LowRank:
        """Return the term added to the layer's output: one-hot degree buckets times the layer's vectors."""
        num_buckets = self.vectors.shape[1]
        bucket_index = (1 + batch.degree).log2().long().clamp(max=num_buckets - 1)
        return LowRank(Rows(nn.functional.one_hot(bucket_index, num_buckets).float()), (self.vectors[layer],))


@METHODS.register("degree-prompt")
class DegreePrompt(Adapter):
    """Add a learned vector, selected by the node's degree, to each layer of the frozen encoder.

    `Adapter` provides the frozen encoder, the linear head, `loss` and `predict`.
    """

    Params = DegreeParams
    space: ClassVar = {"lr": {"low": 1e-4, "high": 1e-1, "log": True}, "buckets": [2, 4, 8]}

    def __init__(self, task: Task, params: DegreeParams) -> None:
        super().__init__(task, params)
        shape = self.encoder.shape
        self.prompt = DegreeVectors(shape.layers, params.buckets, shape.width)
