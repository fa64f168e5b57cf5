"""Which of a dataset's edge features and weights a method receives."""

from typing import Any

from weakgraph.bench.data.dataset import Dataset
from weakgraph.bench.schemas.records import TaskSpec
from weakgraph.methods.base.method import METHODS
from weakgraph.methods.specs import EncoderShape, Outline


def describe_task(dataset: Dataset, task: TaskSpec, encoder: EncoderShape | None) -> Outline:
    """Return the outline of a task whose encoder, if any, was not pretrained on another dataset."""
    return Outline(
        level=dataset.level,
        features=dataset.x.shape[1],
        classes=dataset.num_classes,
        ambiguous=task.adds_candidates or dataset.candidates is not None,
        encoder=encoder,
        # Invalid features count, so that a method that would use them gets their error.
        edge_features=int("edge_attr" in dataset.edge_errors)
        if dataset.edge_attr is None
        else dataset.edge_attr.shape[1],
    )


def select_edge_inputs(
    method: str, params: dict[str, Any], dataset: Dataset, task: TaskSpec, encoder: EncoderShape | None
) -> frozenset[str]:
    """Return those of "edge_attr" and "edge_weight" that the dataset has and the method requests.

    Raises:
        InputError: If one of them is invalid.
    """
    if not dataset.edge_inputs:
        return frozenset()
    method_class, outline = METHODS[method], describe_task(dataset, task, encoder)
    return dataset.resolve_edge_inputs(method_class.list_edge_inputs(outline, method_class.Params(**params)))
