"""Size limits for a user's data. Each is checked before the memory is allocated."""

from weakgraph.bench.utils.errors import InputError

LIMITS = {
    "bytes": 4_000_000_000,
    "nodes": 50_000_000,
    "feature values (nodes × features)": 2_000_000_000,
    "edge feature values (edges × features)": 500_000_000,
    "table cells": 2_000_000_000,
    "categories": 1_000,
    "classes": 10_000,
    "label cells (items × classes)": 500_000_000,
}


def check_limit(subject: str, quantity: str, count: int, advice: str = "") -> None:
    """Raise InputError, naming `subject`, if `count` exceeds `LIMITS[quantity]`."""
    if count > LIMITS[quantity]:
        message = f"{subject} has {count:,} {quantity}; the limit is {LIMITS[quantity]:,}. {advice}"
        raise InputError(message.strip())


def check_feature_limits(subject: str, num_nodes: int, num_features: int) -> None:
    check_limit(subject, "nodes", num_nodes)
    check_limit(subject, "feature values (nodes × features)", num_nodes * num_features)


def check_label_limits(subject: str, num_items: int, num_classes: int) -> None:
    check_limit(subject, "classes", num_classes)
    check_limit(subject, "label cells (items × classes)", num_items * num_classes)
