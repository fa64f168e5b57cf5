"""The GPF method."""

from weakgraph.methods.base.adapter import Adapter, AdapterParams, create_glorot_uniform
from weakgraph.methods.base.method import METHODS, Task
from weakgraph.methods.encoders.hooks import Prompt
from weakgraph.methods.ops.lazy_features import LowRank, Rows


class FeaturePrompt(Prompt):
    """x + p."""

    is_local = True

    def __init__(self, num_features: int) -> None:
        super().__init__()
        self.p = create_glorot_uniform(1, num_features)

    def features(self, x: Rows) -> LowRank:
        return LowRank(Rows(self.p.new_ones(x.values.shape[0], 1), x.index), (self.p,))


@METHODS.register("gpf")
class GPF(Adapter):
    """GPF: Fang et al., "Universal Prompt Tuning for Graph Neural Networks" (NeurIPS 2023).

    One learned vector is added to every node's features: x + p.

    Departures: the head is always linear, and the prompt is added to the input features, even for molecules.
    """

    def __init__(self, task: Task, params: AdapterParams) -> None:
        super().__init__(task, params)
        self.prompt = FeaturePrompt(task.graphs.features)
