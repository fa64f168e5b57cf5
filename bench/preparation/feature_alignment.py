"""Feature alignment, for an encoder that is pretrained on one dataset and applied to another."""

from dataclasses import replace
from functools import partial

import torch
from torch.nn import functional as F

from weakgraph.bench.data.dataset import Dataset
from weakgraph.bench.preparation.jobs import ProgressCallback, run_job
from weakgraph.bench.training.inputs import Job, Tensors
from weakgraph.bench.utils.hashing import hash_json

MAX_COMPONENTS = 100


def align_features(source: Dataset, target: Dataset) -> tuple[Dataset, Dataset]:
    """Reduce two datasets to the same number of features, with a truncated SVD of each.

    Args:
        source: The pretraining dataset.
        target: The task's dataset.

    Returns:
        Both datasets, with `x` of shape `[num_nodes, num_components]`. Datasets with equal feature counts
        are assumed to have the same features, and are returned unchanged.
    """
    feature_counts = {source.x.shape[1], target.x.shape[1]}
    if len(feature_counts) == 1:
        return source, target
    num_components = min(MAX_COMPONENTS, *feature_counts)
    return _reduce_features(source, num_components), _reduce_features(target, num_components)


def _reduce_features(dataset: Dataset, num_components: int) -> Dataset:
    key = hash_json("reduced features", dataset.fingerprint, num_components)
    x = run_job(Job(key, f"Reducing {dataset.name}", partial(_project_features, num_components), (dataset,)))[
        "x"
    ]
    return replace(dataset, x=x, fingerprint=key, original=dataset)


def _project_features(num_components: int, dataset: Dataset, *, progress: ProgressCallback) -> Tensors:
    """Project the row-normalized features on their leading singular vectors, padding with zero columns."""
    from sklearn.utils.extmath import randomized_svd

    x = F.normalize(dataset.x, p=1).numpy()
    # `flip_sign` makes the signs independent of the LAPACK build.
    u, s, _ = randomized_svd(x, num_components, n_iter=7, flip_sign=True, random_state=0)
    return {"x": F.pad(torch.from_numpy(u * s), (0, num_components - len(s))).contiguous()}
