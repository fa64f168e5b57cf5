"""One reader per data format. `dispatch` selects it, and each returns `RawGraphs`."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
