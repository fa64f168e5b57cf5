"""The integer codes in a split tensor, and the names that users' data may use for them."""

UNUSED, TRAIN, VALIDATION, TEST = -1, 0, 1, 2

SPLIT_CODES = {
    "train": TRAIN,
    "training": TRAIN,
    "validation": VALIDATION,
    "valid": VALIDATION,
    "val": VALIDATION,
    "test": TEST,
    "testing": TEST,
    "": UNUSED,
}
