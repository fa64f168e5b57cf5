"""Resolves an encoder config to its shape, its input features and the job that computes its weights."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from weakgraph.bench.config.sweep import EncoderConfig, resolve_path
from weakgraph.bench.data.dataset import Dataset
from weakgraph.bench.planning.datasets import PlannedDataset, plan_dataset
from weakgraph.bench.preparation.checkpoints import (
    PUBLISHED_ENCODERS,
    build_meta_encoder,
    create_checkpoint_job,
    fetch_published_checkpoint,
)
from weakgraph.bench.preparation.feature_alignment import align_features
from weakgraph.bench.preparation.jobs import create_initialization_job, create_pretraining_job
from weakgraph.bench.schemas.protocols import ProtocolName
from weakgraph.bench.training.inputs import Job
from weakgraph.bench.utils.errors import InputError
from weakgraph.bench.utils.validation import add_error_context, resolve_name, validate_params
from weakgraph.methods.encoders.base import ENCODERS
from weakgraph.methods.pretraining.base import OBJECTIVES
from weakgraph.methods.specs import EncoderShape

RANDOM_INITIALIZATION = "random"
DEFAULT_ARCHITECTURES = {"node": ("gcn", 2), "graph": ("gin", 5)}
DEFAULT_WIDTH = 128


@dataclass(frozen=True, eq=False)
class PlannedEncoder:
    """An encoder on one dataset. `shape` is None for methods that use no encoder."""

    label: str
    dataset: Dataset
    """The task's dataset, with the features that the encoder expects."""
    shape: EncoderShape | None = None
    get_weights_job: Callable[[int], Job | None] = lambda seed: None
    """Maps a task seed to the job that computes the weights."""
    source: Dataset | None = None
    """The pretraining dataset, if it differs from the task's."""
    note: str = ""


def validate_encoder_config(
    config: EncoderConfig, base_directory: Path, protocol: ProtocolName
) -> EncoderConfig:
    """Return `config` with canonical names, absolute paths and a label. Loads no data."""
    fields = config.model_dump()
    explicit_keys = config.model_dump(exclude_defaults=True).keys() - {"objective", "checkpoint", "label"}
    unused_keys: set[str] = set()
    if config.architecture:
        fields["architecture"] = resolve_name("architecture", config.architecture, ENCODERS)
    if config.checkpoint:
        fields["checkpoint"] = resolve_path(config.checkpoint, base_directory, "checkpoint")
        label_parts = [config.checkpoint.stem]
        unused_keys = explicit_keys - ({"architecture", "width", "layers"} if config.architecture else set())
    else:
        valid_names = [*OBJECTIVES, RANDOM_INITIALIZATION, *PUBLISHED_ENCODERS]
        name = fields["objective"] = resolve_name("encoder", config.objective or "", valid_names)
        if name in PUBLISHED_ENCODERS:
            unused_keys = explicit_keys
        elif name == RANDOM_INITIALIZATION:
            unused_keys = explicit_keys & {"source", "params"}
        label_parts = [name, fields["architecture"]]
        label_parts += [f"{key}-{fields[key]}" for key in ("width", "layers", "seed") if key in explicit_keys]
        if name in OBJECTIVES:
            with add_error_context(f"params of {name}"):
                validate_params(OBJECTIVES[name].Params, config.params)
    if unused_keys:
        key = min(unused_keys)
        raise InputError(f"`{key}: {fields[key]}` has no effect on {label_parts[0]}. Remove it.")
    if config.source is not None:
        source = plan_dataset(config.source, base_directory, protocol)
        if isinstance(source.config, dict) and source.config["data"] is None:
            raise InputError(
                f"`source` must be a dataset name or path, but {source.source.name!r} is in memory."
            )
        fields["source"] = source.config
        label_parts += ["from", source.source.name]
    label = config.label or "-".join(filter(None, label_parts))
    return EncoderConfig.model_validate(fields | {"label": label})


def plan_encoder(config: EncoderConfig, target: PlannedDataset) -> PlannedEncoder:
    """Plan the encoder for the dataset `target`. `config` is a result of `validate_encoder_config`."""
    is_checkpoint = config.checkpoint or config.objective in PUBLISHED_ENCODERS
    encoder = _plan_from_checkpoint(config, target) if is_checkpoint else _plan_from_objective(config, target)
    num_features = encoder.dataset.x.shape[1]
    if encoder.shape and encoder.shape.features != num_features:
        raise InputError(
            f"The weights expect {encoder.shape.features} input features, but the dataset has {num_features}."
        )
    return encoder


def _plan_from_checkpoint(config: EncoderConfig, target: PlannedDataset) -> PlannedEncoder:
    dataset, note = target.dataset, ""
    if config.checkpoint:
        shape, job = create_checkpoint_job(
            config.checkpoint, _resolve_shape(config, dataset) if config.architecture else None
        )
    else:
        shape, job = create_checkpoint_job(
            fetch_published_checkpoint(str(config.objective), target.source, dataset.level)
        )
        dataset = target.with_published_features
    if dataset is not target.dataset:
        note = (
            f"Takes the {dataset.x.shape[1]} features that its encoder was trained on, "
            f"which differ from the task's {target.dataset.x.shape[1]}."
        )
    return PlannedEncoder(str(config.label), dataset, shape, lambda seed: job, note=note)


def _plan_from_objective(config: EncoderConfig, target: PlannedDataset) -> PlannedEncoder:
    objective, dataset, source = str(config.objective), target.dataset, None
    if config.source not in (None, target.config):
        source = plan_dataset(config.source, Path.cwd(), target.protocol).dataset
        source, dataset = align_features(source, dataset)
    shape = _resolve_shape(config, source or dataset)

    @cache
    def create_job(seed: int) -> Job:
        if objective == RANDOM_INITIALIZATION:
            return create_initialization_job(shape, seed)
        params = OBJECTIVES[objective].Params(**config.params).model_dump(mode="json")
        return create_pretraining_job(objective, params, shape, source or dataset, seed)

    def get_weights_job(task_seed: int) -> Job:
        return create_job(task_seed if config.seed == "each" else config.seed)

    note = ""
    if dataset is not target.dataset:
        note = f"The two datasets' features differ, so each is reduced to {shape.features} by its own SVD."
    return PlannedEncoder(str(config.label), dataset, shape, get_weights_job, source, note)


def _resolve_shape(config: EncoderConfig, dataset: Dataset) -> EncoderShape:
    architecture, layers = DEFAULT_ARCHITECTURES[dataset.level]
    shape = EncoderShape(
        config.architecture or architecture,
        dataset.x.shape[1],
        config.width or DEFAULT_WIDTH,
        config.layers or layers,
    )
    # Raises if the architecture does not support this shape.
    build_meta_encoder(shape)
    return shape
