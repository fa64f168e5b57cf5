"""A cell's trial in the calling process, without Ray or MLflow."""

from dataclasses import dataclass
from typing import Any, Self

from weakgraph.bench.planning.plan import Cell
from weakgraph.bench.preparation.jobs import resolve_trial_inputs
from weakgraph.bench.schemas.records import TrialSpec
from weakgraph.bench.tasks.task import SampledTask, sample_task
from weakgraph.bench.training.inputs import TrialInputs
from weakgraph.bench.training.trial import TrainingResult, train_method
from weakgraph.bench.utils.threads import use_single_thread


@dataclass(frozen=True, eq=False)
class LocalTrial:
    """A trial's specification, inputs and sampled task, ready to train in this process."""

    spec: TrialSpec
    inputs: TrialInputs
    sampled_task: SampledTask

    @classmethod
    def from_cell(
        cls, cell: Cell, params: dict[str, Any] | None = None, inputs: TrialInputs | None = None
    ) -> Self:
        """Run the cell's jobs and sample its task.

        Args:
            cell: The planned cell.
            params: Overrides of the cell's default parameters.
            inputs: If given, they replace the results of the cell's jobs.

        Returns:
            The untrained trial.
        """
        spec = cell.defaults.model_copy(update={"params": cell.defaults.params | (params or {})})
        inputs = inputs or resolve_trial_inputs(cell.inputs)
        return cls(spec, inputs, sample_task(inputs.dataset, spec.task))

    def train(self, device: str = "cpu") -> TrainingResult:
        """Train on one thread, so that the result equals a worker's."""
        with use_single_thread():
            return train_method(self.spec, self.inputs, self.sampled_task, device)
