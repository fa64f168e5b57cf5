"""Descriptions of an encoder and a task that are available at planning time, without torch."""

from dataclasses import dataclass
from typing import Literal

Level = Literal["node", "graph"]


@dataclass(frozen=True)
class EncoderShape:
    """The architecture and dimensions of an encoder.

    Args:
        architecture: A name in `ENCODERS`.
        features: The number of input features.
        width: The output width of every layer.
        layers: The number of layers.
    """

    architecture: str
    features: int
    width: int = 128
    layers: int = 2


@dataclass(frozen=True)
class Outline:
    """What `Method.refusal` and `Method.unused` know of a task, before any training.

    Args:
        level: Whether nodes or graphs are classified.
        features: The number of input features.
        classes: The number of classes.
        ambiguous: Whether a training item can have several candidate labels.
        encoder: The shape of the pretrained encoder, if there is one.
        transferred: Whether the encoder was pretrained on another dataset.
        edge_features: The number of edge features.
    """

    level: Level
    features: int
    classes: int
    ambiguous: bool
    encoder: EncoderShape | None = None
    transferred: bool = False
    edge_features: int = 0
