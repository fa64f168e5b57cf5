import pytest

from weakgraph.bench.data import catalog
from weakgraph.bench.plugins import REGISTRIES


@pytest.fixture(autouse=True, scope="module")
def restore_registries():
    """Restore the registries after each test module, so that its registrations do not leak."""
    mappings = [getattr(registry, "_entries", registry) for registry in REGISTRIES.values() if len(registry)]
    mappings.append(catalog._REGISTERED)
    snapshots = [dict(entries) for entries in mappings]
    yield
    for entries, snapshot in zip(mappings, snapshots, strict=True):
        entries.clear()
        entries.update(snapshot)
