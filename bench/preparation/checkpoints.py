"""Encoder weights from a checkpoint file, either published or the user's."""

import hashlib
from functools import partial
from pathlib import Path

import torch
from safetensors.torch import load_file

from weakgraph.bench.data.download import fetch_file
from weakgraph.bench.data.source import DatasetSource
from weakgraph.bench.preparation.jobs import ProgressCallback, hash_encoder_shape
from weakgraph.bench.training.inputs import Job, Tensors
from weakgraph.bench.utils.errors import InputError
from weakgraph.bench.utils.hashing import hash_json
from weakgraph.methods.base.method import CORE_VERSION
from weakgraph.methods.encoders.base import Encoder, build_encoder
from weakgraph.methods.encoders.published import convert_state_dict
from weakgraph.methods.specs import EncoderShape, Level

PUBLISHED_ENCODERS = {"published-graphcl": "GraphCL", "published-simgrace": "SimGRACE"}
UPSTREAM_URL = "https://raw.githubusercontent.com/xbfu/EdgePrompt/fa3d7f4cf42054c4ed88067cb49ae64b31f4ce8e"
FILE_SUFFIXES = {"node": "GCN_0.pth", "graph": "GIN_5.pth"}


def load_published_hashes() -> dict[str, str]:
    """Return the SHA-256 digest of each published checkpoint, by file name."""
    lines = Path(__file__).with_name("published_encoders.txt").read_text().splitlines()[1:]
    return {file: digest for digest, file in map(str.split, lines)}


def fetch_published_checkpoint(encoder: str, source: DatasetSource, level: Level) -> Path:
    """Return the cached path of the checkpoint of `encoder` for `source`, downloading it if necessary."""
    hashes = load_published_hashes()
    file = f"{source.name}_{PUBLISHED_ENCODERS[encoder]}_{FILE_SUFFIXES[level]}"
    if not source.is_builtin or file not in hashes:
        dataset_names = ", ".join(sorted({name.partition("_")[0] for name in hashes}))
        raise InputError(f"It was published only for the built-in {dataset_names}.")
    return fetch_file(f"checkpoints/{file}", f"{UPSTREAM_URL}/{level}/pretrained_gnns/{file}", hashes[file])


def create_checkpoint_job(path: Path, shape: EncoderShape | None = None) -> tuple[EncoderShape, Job]:
    """Validate a checkpoint, and create the job that returns its weights.

    Args:
        path: A state dict, saved by torch or as safetensors.
        shape: The encoder's shape. By default it is inferred from the tensors.

    Returns:
        The encoder's shape and the job.
    """
    weights = _load_state_dict(path)
    try:
        inferred_shape, weights = convert_state_dict(weights)
    except ValueError as error:
        if shape is None:
            raise InputError(f"{path.name}: {error}. Set its `architecture`, `width` and `layers`.") from None
    shape = shape or inferred_shape
    expected_weights = build_meta_encoder(shape).state_dict()
    for name in [*expected_weights, *weights]:
        actual, expected = (
            tuple(state[name].shape) if name in state else "absent" for state in (weights, expected_weights)
        )
        if actual != expected:
            raise InputError(
                f"{path.name} is not a {shape.layers}-layer {shape.architecture} of width {shape.width} "
                f"on {shape.features} features: {name} is {actual}, and should be {expected}."
            )
    digest = hashlib.sha256(path.read_bytes()).hexdigest()
    key = hash_json("checkpoint", CORE_VERSION, digest, hash_encoder_shape(shape))
    return shape, Job(key, f"Reading {path.name}", partial(_return_weights, weights), runs_on_driver=True)


def build_meta_encoder(shape: EncoderShape) -> Encoder:
    """Build an encoder on the meta device. Raise InputError if the architecture rejects `shape`."""
    try:
        with torch.device("meta"):
            return build_encoder(shape)
    except (AssertionError, ValueError) as error:
        raise InputError(str(error)) from None


def _load_state_dict(path: Path) -> Tensors:
    try:
        if path.suffix == ".safetensors":
            state = load_file(path)
        else:
            state = torch.load(path, weights_only=True, map_location="cpu")
    except Exception:
        state = None
    if not isinstance(state, dict) or not all(isinstance(value, torch.Tensor) for value in state.values()):
        raise InputError(f"{path.name} is not a plain state dict. Save `model.state_dict()`, not the model.")
    return dict(state)


def _return_weights(weights: Tensors, *, progress: ProgressCallback) -> Tensors:
    return weights
