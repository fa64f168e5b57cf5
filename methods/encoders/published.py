"""The layout of the checkpoints published with EdgePrompt (Fu, He and Li, ICLR 2025)."""

import re

from torch import Tensor

from weakgraph.methods.specs import EncoderShape

_KEY_PATTERNS = {
    r"conv(\d+)\.(?:lin\.)?(weight|bias)": lambda match: f"layers.{int(match[1]) - 1}.linear.{match[2]}",
    r"convs\.(\d+)\.eps": r"layers.\1.eps",
    r"convs\.(\d+)\.mlp\.0\.(\w+)": r"layers.\1.inner.linear.\2",
    r"convs\.(\d+)\.mlp\.1\.(\w+)": r"layers.\1.inner.norm.\2",
    r"convs\.(\d+)\.mlp\.3\.(\w+)": r"layers.\1.outer.linear.\2",
    r"batch_norms\.(\d+)\.(\w+)": r"layers.\1.outer.norm.\2",
}
_INPUT_WEIGHT_KEYS = {
    "gcn": "layers.0.linear.weight",
    "gin": "layers.0.inner.linear.weight",
    "sage": "layers.0.own.weight",
    "gat": "layers.0.projection.weight",
    "gps": "embedding.weight",
    "graphormer": "feature_embedding.weight",
}


def _convert_key(key: str) -> str:
    for pattern, replacement in _KEY_PATTERNS.items():
        key = re.sub(f"^{pattern}$", replacement, key)  # type: ignore[call-overload]
    return key


def convert_state_dict(state: dict[str, Tensor]) -> tuple[EncoderShape, dict[str, Tensor]]:
    """Return the encoder shape and weights of `state`, which is in the published or weakgraph's layout."""
    weights = {_convert_key(key): tensor for key, tensor in state.items()}
    num_layers = len({key.split(".")[1] for key in weights if key.startswith("layers.")})
    for architecture, key in _INPUT_WEIGHT_KEYS.items():
        if key in weights:
            width, num_features = weights[key].shape
            return EncoderShape(architecture, num_features, width, num_layers), weights
    raise ValueError(f"its tensors ({', '.join(list(state)[:3])}, ...) are not those of a known encoder")
