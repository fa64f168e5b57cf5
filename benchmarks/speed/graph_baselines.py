"""The stock-PyG training loops of `gin` and `wl-kernel`."""

from collections.abc import Iterator

from sklearn.svm import LinearSVC

from benchmarks.speed.reference_training import to_data, train_on_batches
from references.graph_baselines import GIN, compute_wl_vectors


def train_gin(method, task, dataset, scored_items, device) -> Iterator[None]:
    return train_on_batches(GIN(method).to(device), task, dataset, scored_items, device)


def train_wl_kernel(method, task, dataset, scored_items, device) -> Iterator[None]:
    train = task.train.cpu().numpy()
    vectors = compute_wl_vectors(to_data(dataset), train, method.params)
    svm = LinearSVC(C=method.params.c, dual=False).fit(vectors[train], task.candidates.argmax(1).cpu())
    svm.decision_function(vectors[scored_items.numpy()])
    yield
