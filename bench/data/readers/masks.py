"""PyG's train, validation and test masks as a split."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

from weakgraph.bench.data.split_codes import TEST, TRAIN, UNUSED, VALIDATION
from weakgraph.bench.utils.errors import InputError
from weakgraph.bench.utils.hashing import derive_seed

MASK_NAMES = {TRAIN: "train_mask", VALIDATION: "val_mask", TEST: "test_mask"}
_MASK_CODES = {name: code for code, name in MASK_NAMES.items()}


def masks_to_split(masks: Mapping[str, Tensor]) -> Tensor:
    """Return each item's split code.

    Args:
        masks: Boolean tensors of shape [num_items] or [num_items, num_splits], keyed by mask name.

    Returns:
        A tensor of shape [num_items], or [num_items, num_splits] if there is more than one split.
    """
    columns = {name: mask.reshape(len(mask), -1) for name, mask in masks.items()}
    shapes = {name: tuple(mask.shape) for name, mask in columns.items()}
    try:
        split = torch.full(torch.broadcast_shapes(*shapes.values()), UNUSED)
    except RuntimeError as error:
        raise InputError(f"The masks have incompatible shapes: {shapes}.") from error
    for name, mask in columns.items():
        if (overlap := mask & (split != UNUSED)).any():
            other = MASK_NAMES[int(split[overlap][0])]
            raise InputError(f"{name} and {other} overlap in {int(overlap.any(1).sum()):,} items.")
        split.masked_fill_(mask, _MASK_CODES[name])
    return split.squeeze(1)


def build_split(masks: Mapping[str, Tensor], notes: list[str]) -> Tensor:
    """Like `masks_to_split`, but an absent train_mask or test_mask takes the items in no other mask."""
    if list(masks) == ["val_mask"]:
        raise InputError("val_mask needs a train_mask or a test_mask beside it.")
    split = masks_to_split(masks)
    if list(masks) == ["train_mask"]:
        # A lone train_mask may be too small to spare validation items, as KarateClub's is.
        order = torch.from_numpy(np.random.RandomState(derive_seed("mask remainder")).permutation(len(split)))
        is_unassigned = split[order] == UNUSED
        is_validation = is_unassigned & (is_unassigned.cumsum(0) % 3 == 0)
        split[order] = split[order].masked_fill(is_validation, VALIDATION)
        notes.append("there is only a train_mask, so a third of the items in no mask are the validation set")
    for code, role in ((TRAIN, "training"), (TEST, "test")):
        if (mask_name := MASK_NAMES[code]) not in masks:
            split = split.masked_fill(split == UNUSED, code)
            notes.append(f"there is no {mask_name}, so the remaining items in no mask are the {role} set")
    return split
