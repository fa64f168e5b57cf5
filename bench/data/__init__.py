"""Datasets, from a sweep's `datasets` entry to the tensors that trials receive.

1. `catalog` resolves the entry to a `DatasetSource` (`source`, `options`).
2. `readers` turns the source into `RawGraphs`, with one reader per format.
3. `validation` checks a user's labels and features.
4. `preprocessing` applies a protocol's feature and edge rules, and builds the `Dataset`.
5. `loading` runs steps 2 to 4 and caches their results.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
