"""The notes that report which entries use a dataset's edge features and weights."""

from collections.abc import Collection, Mapping

from weakgraph.bench.data.dataset import Dataset
from weakgraph.bench.data.raw_graphs import EDGE_INPUTS
from weakgraph.bench.utils.text import format_list


def describe_edge_usage(dataset: Dataset, inputs_by_entry: Mapping[str, Collection[str]]) -> list[str]:
    """Return a note per edge input of `dataset` and, if any is used, the notes on their preprocessing."""
    notes = []
    for name in dataset.edge_inputs:
        subject = EDGE_INPUTS[name]
        if name == "edge_attr" and dataset.edge_attr is not None:
            columns = dict.fromkeys(column.partition("[")[0] for column in dataset.edge_feature_names)
            subject += f" ({dataset.edge_attr.shape[1]:,}, from {format_list(list(columns))})"
        entries = [entry for entry, inputs in inputs_by_entry.items() if name in inputs]
        notes.append(f"{subject} are passed to {', '.join(entries) or 'no entry'}")
    if any(inputs_by_entry.values()):
        notes += dataset.edge_notes
    return [f"{dataset.name}: {note}." for note in notes]
