"""Learned feature vectors for virtual or masked nodes, without copying the other nodes' features."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from weakgraph.methods.encoders.hooks import Prompt
from weakgraph.methods.ops.csr import CSRMatrix
from weakgraph.methods.ops.lazy_features import LowRank, Rows


class Tokens(Prompt):
    """A feature prompt that fills placeholder nodes with `vectors`, of shape [num_tokens, num_features]."""

    def __init__(self, vectors: Tensor) -> None:
        super().__init__()
        self.vectors = nn.Parameter(vectors)

    def insert_placeholders(self, x: Rows, source_index: Tensor) -> Rows:
        """Return features whose row v is x[source_index[v]], or for index −1 − a, token a's placeholder."""
        num_tokens, values = len(self.vectors), x.values
        if isinstance(values, Tensor):
            values = F.pad(values, (0, 0, num_tokens, 0))
        else:
            values = CSRMatrix(F.pad(values.ptr, (num_tokens, 0)), values.col, values.shape[1], values.weight)
        row = source_index if x.index is None else x.index[source_index.clamp(min=0)]
        return Rows(values, torch.where(source_index < 0, -1 - source_index, row + num_tokens), memo={})

    def features(self, x: Rows) -> LowRank:
        """Return the token vectors at the placeholders of `x`, a result of `insert_placeholders`."""
        one_hot = torch.eye(x.values.shape[0], len(self.vectors), device=self.vectors.device)
        return LowRank(Rows(one_hot, x.index), (self.vectors,))
