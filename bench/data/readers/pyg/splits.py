"""The split in a user's PyG graphs: a `split` attribute, masks or index tensors."""

import torch
from torch import Tensor

from weakgraph.bench.data.readers.masks import build_split
from weakgraph.bench.data.readers.pyg.attributes import Attributes
from weakgraph.bench.data.readers.pyg.graphs import to_tensor
from weakgraph.bench.data.split_codes import SPLIT_CODES
from weakgraph.bench.utils.errors import InputError

MASK_ALIASES = {
    f"{prefixes[0]}_mask": [
        f"{prefix}_{suffix}" for suffix in ("mask", "idx", "index") for prefix in prefixes
    ]
    for prefixes in (["train"], ["val", "valid", "validation"], ["test"])
}
IGNORE_ADVICE = "For a random split, list the masks in `ignore_columns`."


def read_split(attributes: Attributes, split_name: str, notes: list[str]) -> Tensor | None:
    """Return split codes of shape [num_items] or [num_items, num_splits]. `split_name` overrides masks."""
    if split_name in attributes.names:
        return _read_split_codes(attributes, split_name)
    masks = {}
    for mask_name, aliases in MASK_ALIASES.items():
        if name := next((alias for alias in aliases if alias in attributes.names), None):
            masks[mask_name] = _read_mask(attributes, name)
    if not masks:
        return None
    try:
        return build_split(masks, notes)
    except InputError as error:
        raise InputError(f"{error} {IGNORE_ADVICE}") from error


def _read_split_codes(attributes: Attributes, name: str) -> Tensor:
    if attributes.is_text(name):
        texts = attributes.read_text(name, attributes.level)
        if invalid := [text for text in texts if text.lower() not in SPLIT_CODES]:
            raise InputError(f"{name} holds {invalid[0]!r}, which is not train, validation, test or empty.")
        return torch.tensor([SPLIT_CODES[text.lower()] for text in texts])
    attributes.validate_item_level(name, "one value per graph")
    codes = attributes.read_numbers(name, attributes.level)
    if not torch.isin(codes.double(), torch.tensor(list(SPLIT_CODES.values())).double()).all():
        raise InputError(f"{name} must be 0 (train), 1 (validation), 2 (test) or -1 (unused).")
    return codes.long().squeeze(1)


def _read_mask(attributes: Attributes, name: str) -> Tensor:
    if attributes.level == "node" and (mask := _decode_indices(attributes, name)) is not None:
        return mask
    attributes.validate_item_level(name, "one value per graph, or shape [1, num_splits]")
    mask = attributes.read_numbers(name, attributes.level)
    if not ((mask == 0) | (mask == 1)).all():
        raise InputError(f"{name} must hold booleans, or 0 and 1. {IGNORE_ADVICE}")
    return mask.bool()


def _decode_indices(attributes: Attributes, name: str) -> Tensor | None:
    """Return the mask that a tensor of node indices stands for, or None if the attribute is not one."""
    try:
        indices = to_tensor(attributes.get_values(name)[0])
    except RuntimeError, TypeError, ValueError:
        return None
    num_nodes = attributes.num_items
    if indices.ndim != 1 or indices.dtype == torch.bool or (len(indices) and indices.is_floating_point()):
        return None
    indices = indices.long()
    if ((indices == 0) | (indices == 1)).all() and (len(indices) == num_nodes or len(indices) > 2):
        return None
    if (outside := (indices < 0) | (indices >= num_nodes)).any():
        raise InputError(f"{name} holds the index {int(indices[outside][0])}, with num_nodes {num_nodes:,}.")
    return torch.zeros(num_nodes, dtype=torch.bool).index_fill(0, indices, True)
