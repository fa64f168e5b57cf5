"""The search space syntax, its YAML parser, and one file per built-in method."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
