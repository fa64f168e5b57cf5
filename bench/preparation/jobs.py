"""Cached jobs for pretraining and for `Method.prepare`, and their execution in this process."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch

from weakgraph.bench.data.dataset import Dataset
from weakgraph.bench.data.items import build_items
from weakgraph.bench.data.preprocessing.preprocessor import hash_edge_data
from weakgraph.bench.plugins import hash_source
from weakgraph.bench.preparation.graph import JobGraph
from weakgraph.bench.schemas.protocols import PROTOCOLS, Protocol
from weakgraph.bench.training.inputs import InputsPlan, Job, Tensors, TrialInputs
from weakgraph.bench.utils.cache import load_or_compute_tensors, load_tensors
from weakgraph.bench.utils.hashing import derive_seed, hash_json
from weakgraph.methods.base.method import CORE_VERSION, METHODS
from weakgraph.methods.encoders.base import ENCODERS, build_encoder
from weakgraph.methods.pretraining.base import OBJECTIVES, pretrain
from weakgraph.methods.specs import EncoderShape

ProgressCallback = Callable[[float], None]


def hash_encoder_shape(shape: EncoderShape) -> str:
    return hash_json(vars(shape), hash_source(ENCODERS[shape.architecture]))


def hash_method(method: str) -> str:
    """Return a hash that changes whenever the code that determines the results of `method` does."""
    source = hash_source(METHODS[method])
    # Up to 0.3.0, a plugin that changed an encoder was evaluated on stale embeddings.
    cache_version = ["encoder cache 2"] if source and METHODS[method].uses_encoder else []
    return hash_json(CORE_VERSION, method, METHODS[method].version, source, *cache_version)


def create_initialization_job(shape: EncoderShape, seed: int) -> Job:
    """Create the job that returns randomly initialized encoder weights."""
    return Job(
        key=hash_json("untrained", CORE_VERSION, hash_encoder_shape(shape), seed),
        description=f"Initializing a random {shape.architecture}",
        compute=partial(_initialize_weights, shape, seed),
    )


def create_pretraining_job(
    objective: str, params: dict[str, Any], shape: EncoderShape, dataset: Dataset, seed: int
) -> Job:
    """Create the job that pretrains an encoder on `dataset` with `objective`, and returns its weights."""
    code_version = (
        CORE_VERSION,
        objective,
        OBJECTIVES[objective].version,
        hash_source(OBJECTIVES[objective]),
    )
    return Job(
        key=hash_json(
            "pretraining", code_version, params, hash_encoder_shape(shape), seed, dataset.fingerprint
        ),
        description=f"Pretraining {objective} on {dataset.name}",
        compute=partial(_pretrain_weights, objective, params, shape, seed),
        dependencies=(dataset,),
    )


def create_preparation_job(
    method: str, inputs: InputsPlan, protocol: Protocol, source: Dataset | None = None
) -> Job | None:
    """Create the job that calls the `prepare` and `prepare_source` hooks of a method.

    Args:
        method: The method's registered name.
        inputs: The dataset and the encoder that the hooks receive.
        protocol: Supplies the subgraph limit.
        source: The encoder's pretraining dataset, if it differs from the task's.

    Returns:
        The job, or None if the method overrides no hook that applies.
    """
    reads_source = source is not None and METHODS[method].overrides("prepare_source")
    if not (reads_source or METHODS[method].overrides("prepare")):
        return None
    dataset, weights, limit = inputs.dataset, inputs.weights, protocol.subgraph_limit
    edge_hashes = hash_edge_data(dataset, METHODS[method].edge_inputs)
    job = Job(
        key=hash_json(
            "preparation",
            hash_method(method),
            dataset.fingerprint,
            limit,
            weights and weights.key,
            *edge_hashes,
        ),
        description=f"Preparing {method} on {dataset.name}",
        compute=partial(prepare_method, method, inputs.encoder, limit),
        dependencies=(dataset, weights) if weights else (dataset,),
    )
    if source is None or not reads_source:
        return job
    key = hash_json(job.key, source.fingerprint)
    return Job(key, f"Preparing {method} on {source.name}", partial(_prepare_source, method), (job, source))


def run_job(job: Job) -> Tensors:
    """Return the result of `job`. It and its dependencies run in this process unless they are cached."""
    graph = JobGraph([job], lambda job: load_tensors(job.key))
    for pending in graph.pending:
        graph.results[pending] = load_or_compute_tensors(pending.key, partial(graph.compute_job, pending))
    return graph.results[job]


def resolve_trial_inputs(plan: InputsPlan) -> TrialInputs:
    """Return the inputs that `plan` describes, running its uncached jobs in this process."""
    weights, prepared = (run_job(job) if job else {} for job in (plan.weights, plan.prepared))
    return TrialInputs(plan.dataset, plan.encoder, weights, prepared)


def _initialize_weights(shape: EncoderShape, seed: int, *, progress: ProgressCallback) -> Tensors:
    torch.manual_seed(derive_seed("encoder", seed))
    return dict(build_encoder(shape).state_dict())


def _pretrain_weights(
    objective: str,
    params: dict[str, Any],
    shape: EncoderShape,
    seed: int,
    dataset: Dataset,
    *,
    progress: ProgressCallback,
) -> Tensors:
    graphs = build_items(dataset, PROTOCOLS["strict"].subgraph_limit)
    return pretrain(objective, shape, graphs, OBJECTIVES[objective].Params(**params), seed, progress)


def prepare_method(
    method: str,
    shape: EncoderShape | None,
    subgraph_limit: int | None,
    dataset: Dataset,
    weights: Tensors | None = None,
    *,
    progress: ProgressCallback | None = None,
) -> Tensors:
    """Return the result of the `prepare` hook of `method`, with a frozen encoder and a fixed seed."""
    encoder = build_encoder(shape, weights).freeze().eval() if shape else None
    torch.manual_seed(derive_seed("preparation"))
    with torch.no_grad():
        graphs = build_items(dataset, subgraph_limit, edge_inputs=METHODS[method].edge_inputs)
        return METHODS[method].prepare(graphs, encoder)


def _prepare_source(
    method: str, prepared: Tensors, source: Dataset, *, progress: ProgressCallback
) -> Tensors:
    torch.manual_seed(derive_seed("preparation"))
    return prepared | METHODS[method].prepare_source(build_items(source, None))
