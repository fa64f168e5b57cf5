"""The simulated annotator whose confusions determine instance-dependent noise (Xu et al., NeurIPS 2021)."""

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from weakgraph.bench.data.dataset import Dataset
from weakgraph.bench.data.items import build_items
from weakgraph.bench.data.preprocessing.preprocessor import hash_tensor
from weakgraph.bench.schemas.protocols import STRICT
from weakgraph.bench.utils.hashing import derive_seed
from weakgraph.bench.utils.threads import use_single_thread
from weakgraph.methods.encoders.classifier import Classifier
from weakgraph.methods.ops.epoch import train_epoch
from weakgraph.methods.ops.optimizers import Adam

NUM_STEPS, BATCH_SIZE, WIDTH, LEARNING_RATE = 200, 64, 64, 3e-3
MAX_CACHE_ENTRIES = 16

_logits_cache: dict[tuple[str, str | None], Tensor] = {}


def compute_annotator_logits(dataset: Dataset, train: Tensor) -> Tensor:
    """Return the logits [num_items, num_classes] of a small network fitted to the true labels of `train`."""
    key = (dataset.fingerprint, hash_tensor(train))
    if key not in _logits_cache:
        if len(_logits_cache) == MAX_CACHE_ENTRIES:
            del _logits_cache[next(iter(_logits_cache))]
        # Every process must sample the same candidates, and sums depend on the number of threads.
        with use_single_thread(), torch.enable_grad():
            torch.default_generator.manual_seed(derive_seed("annotator"))
            _logits_cache[key] = _fit_and_predict(dataset, train)
    return _logits_cache[key]


def _fit_and_predict(dataset: Dataset, train: Tensor) -> Tensor:
    graphs = build_items(dataset, STRICT.subgraph_limit)
    train_graphs = graphs.cache_items(train)
    network = Classifier(graphs.features, dataset.num_classes, WIDTH)
    optimizer = Adam(network.parameters(), LEARNING_RATE)
    steps = ((train[torch.randperm(len(train))[:BATCH_SIZE]],) for _ in range(NUM_STEPS))
    train_epoch(
        optimizer,
        steps,
        lambda items: cross_entropy(network(train_graphs.batch(items)), dataset.labels[items]),
    )
    network.eval()
    with torch.no_grad():
        return torch.cat([network(batch) for batch in graphs.chunks(torch.arange(dataset.num_items))])
