"""Loads checkpoints of releases up to 0.3.0, which stored the disambiguator's tensors on the method."""

from torch import Tensor, nn

_RENAMED_ATTRIBUTES = {
    "prototypes": "disambiguator.prototypes",
    "seen": "disambiguator.has_prototype",
    "spectral": "disambiguator.spectral",
    "spectral_head": "disambiguator.spectral_head",
}


def migrate_state_dict(method: nn.Module, state_dict: dict[str, Tensor], prefix: str, *_: object) -> None:
    """Rename the keys of such a checkpoint in place. This is a `load_state_dict` pre-hook for the method."""
    for key in [key for key in state_dict if key.startswith(prefix)]:
        attribute, dot, suffix = key.removeprefix(prefix).partition(".")
        if attribute in _RENAMED_ATTRIBUTES:
            state_dict[f"{prefix}{_RENAMED_ATTRIBUTES[attribute]}{dot}{suffix}"] = state_dict.pop(key)
