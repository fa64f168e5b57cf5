"""Saved models: a directory of JSON, safetensors and skops files, so loading one executes no code."""

from pathlib import Path
from zipfile import BadZipFile

from pydantic import Field, ValidationError
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor

from weakgraph.bench.data.preprocessing.preprocessor import Preprocessor
from weakgraph.bench.data.source import ReaderConfig
from weakgraph.bench.prediction.model import Model
from weakgraph.bench.schemas.records import FormatHeader, TrialSpec
from weakgraph.bench.training.checkpoint import State
from weakgraph.bench.utils.atomic import write_atomically
from weakgraph.bench.utils.errors import InputError
from weakgraph.methods.base.method import METHODS
from weakgraph.methods.encoders.base import ENCODERS
from weakgraph.methods.registry import is_built_in
from weakgraph.methods.specs import EncoderShape

FORMAT_VERSION = 2
"""Format 2 added `reader`, `graph_hash`, `is_built_in`, objects, and prism's `disambiguator.` keys."""
METADATA_FILE, WEIGHTS_FILE = "model.json", "model.safetensors"
OBJECTS_FILE = "objects.skops"
"""The part of a method's state that is not a tensor, such as a scikit-learn estimator, if there is any."""


class ModelMetadata(FormatHeader):
    """The contents of `model.json`. The field names are part of the format."""

    notes: list[str]
    """Descriptions of the selected run and of its training labels."""
    spec: TrialSpec
    method_version: int
    encoder: EncoderShape | None
    recipe: Preprocessor
    reader: ReaderConfig = Field(default_factory=ReaderConfig)
    graph_hash: str | None = None
    has_objects: bool = False
    is_built_in: bool = False
    """Whether the method is built in. Format 1 lacks it, and predates every shadowable method."""


def check_destination(directory: Path) -> None:
    """Raise an InputError unless `directory` is missing or empty."""
    if directory.exists() and (directory.is_file() or any(directory.iterdir())):
        raise InputError(f"{directory} already exists. Save the model in a new or empty directory.")


def save_model(
    directory: Path, model: Model, preprocessor: Preprocessor, reader: ReaderConfig, notes: list[str]
) -> None:
    """Write `model` to `directory`, with the reader options and preprocessor to apply to new data."""
    objects = {name: value for name, value in model.state_dict.items() if not isinstance(value, Tensor)}
    serialized_objects = _serialize_objects(model.spec.method, objects) if objects else None
    metadata = ModelMetadata(
        format=FORMAT_VERSION,
        notes=notes,
        spec=model.spec,
        method_version=METHODS[model.spec.method].version,
        encoder=model.encoder_shape,
        recipe=preprocessor,
        reader=reader,
        graph_hash=model.graph_hash,
        has_objects=bool(objects),
        is_built_in=is_built_in(METHODS[model.spec.method]),
    )
    parts = {"encoder": model.encoder_weights, "method": model.state_dict}
    tensors = {
        f"{part}/{name}": tensor.contiguous().clone()
        for part in parts
        for name, tensor in parts[part].items()
        if isinstance(tensor, Tensor)
    }
    directory.mkdir(parents=True, exist_ok=True)
    write_atomically(directory / WEIGHTS_FILE, save(tensors))
    if serialized_objects:
        write_atomically(directory / OBJECTS_FILE, serialized_objects)
    write_atomically(directory / METADATA_FILE, metadata.model_dump_json(indent=1).encode())


def load_model(directory: Path) -> tuple[Model, ModelMetadata]:
    """Read a saved model. Raise an InputError if it is corrupt, or incompatible with this release."""
    try:
        text = (directory / METADATA_FILE).read_bytes()
        if (format_version := FormatHeader.model_validate_json(text).format) > FORMAT_VERSION:
            raise InputError(
                f"{directory} has format {format_version}; this release reads up to {FORMAT_VERSION}. "
                "Upgrade weakgraph."
            )
        metadata, tensors = ModelMetadata.model_validate_json(text), load_file(directory / WEIGHTS_FILE)
    except (OSError, SafetensorError, ValidationError) as error:
        raise InputError(f"The model in {directory} is corrupt: {str(error).splitlines()[0]}") from error
    method = metadata.spec.method
    _check_method_origin(method, metadata.is_built_in)
    for name, registry in ((method, METHODS), (metadata.encoder and metadata.encoder.architecture, ENCODERS)):
        if name and name not in registry:
            raise InputError(f"The model uses {name!r}, which is not built in. Pass its file with --plugin.")
    # `loads_versions` is not inherited, since a subclass may predict differently from its base.
    supported_versions = (METHODS[method].version, *vars(METHODS[method]).get("loads_versions", ()))
    if metadata.method_version not in supported_versions:
        raise InputError(
            f"The model was saved by version {metadata.method_version} of {method}, which is now at version "
            f"{METHODS[method].version}. Run its sweep and save the model again."
        )
    encoder_weights, state_dict = (
        {name.removeprefix(part): tensor for name, tensor in tensors.items() if name.startswith(part)}
        for part in ("encoder/", "method/")
    )
    objects = _load_objects(directory, method) if metadata.has_objects else {}
    state = state_dict | objects
    return Model(metadata.spec, metadata.encoder, encoder_weights, state, metadata.graph_hash), metadata


def _check_method_origin(method: str, was_built_in: bool) -> None:
    """Raise an InputError if the model is a plugin's and `method` is now built in, or the reverse."""
    if not METHODS.is_shadowable(method) or was_built_in == is_built_in(METHODS.get(method)):
        return
    if was_built_in:
        raise InputError(
            f"The model uses the built-in method {method!r}, but a plugin has registered that name. "
            "Omit the plugin, or rename its method."
        )
    raise InputError(
        f"The model uses a plugin's {method!r}, not the built-in method. Pass its file with --plugin."
    )


def _list_trusted_types(method: str) -> list[str]:
    """Allow decision trees, whose indices scikit-learn does not check, only in a plugin's model."""
    trees = ["sklearn.tree._tree.Tree", "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor"]
    return [] if is_built_in(METHODS[method]) else trees


def _serialize_objects(method: str, objects: State) -> bytes:
    import skops.io

    serialized = skops.io.dumps(objects)
    if untrusted := set(skops.io.get_untrusted_types(data=serialized)) - set(_list_trusted_types(method)):
        raise InputError(
            f"{method} cannot be saved: loading {', '.join(sorted(untrusted))} could execute code. "
            "Store tensors, arrays, numbers or scikit-learn's own estimators."
        )
    return serialized


def _load_objects(directory: Path, method: str) -> State:
    import skops.io

    try:
        return skops.io.load(directory / OBJECTS_FILE, trusted=_list_trusted_types(method))
    # skops raises a TypeError for a type that it does not trust.
    except (OSError, BadZipFile, KeyError, TypeError) as error:
        raise InputError(f"The model in {directory} is corrupt: {str(error).splitlines()[0]}") from error
