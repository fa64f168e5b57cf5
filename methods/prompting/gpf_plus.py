"""The GPF-plus method."""

from pydantic import Field
from torch import nn

from weakgraph.methods.base.adapter import Adapter, AdapterParams, create_glorot_uniform
from weakgraph.methods.base.method import METHODS, Task
from weakgraph.methods.encoders.hooks import Prompt
from weakgraph.methods.ops.lazy_features import LowRank, Rows


class GPFPlusParams(AdapterParams):
    vectors: int = Field(20, ge=1, description="Number of learned vectors k.")


class MixedFeaturePrompt(Prompt):
    """x + softmax(W x + b) P."""

    is_local = True

    def __init__(self, num_features: int, num_vectors: int) -> None:
        super().__init__()
        self.p = create_glorot_uniform(num_vectors, num_features)
        self.score = nn.Linear(num_features, num_vectors)

    def features(self, x: Rows) -> LowRank:
        alpha = (x @ self.score.weight.T).map(lambda scores: (scores + self.score.bias).softmax(1))
        return LowRank(alpha, (self.p,))


@METHODS.register("gpf-plus")
class GPFPlus(Adapter):
    """GPF-plus: Fang et al., "Universal Prompt Tuning for Graph Neural Networks" (NeurIPS 2023).

    A node-specific mixture of k learned vectors P is added to each node's features: x + softmax(W x + b) P.

    Departures: as for `gpf`. The default k is the ProG benchmark's; the authors evaluate 5, 10 and 20.
    """

    Params = GPFPlusParams

    def __init__(self, task: Task, params: GPFPlusParams) -> None:
        super().__init__(task, params)
        self.prompt = MixedFeaturePrompt(task.graphs.features, params.vectors)
