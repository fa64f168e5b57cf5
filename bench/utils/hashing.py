"""Hashes and seeds that are stable across processes."""

import hashlib
import json


def hash_json(*parts: object) -> str:
    """Return a hash of the JSON-serializable `parts`, as 32 hexadecimal digits."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def derive_seed(*parts: object) -> int:
    """Return the 32-bit seed of the random generator identified by `parts`, such as `"split", 3`."""
    return int(hash_json(*parts)[:8], 16)
