"""The API for plugins and custom training loops. Names are imported lazily, since they import torch."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
