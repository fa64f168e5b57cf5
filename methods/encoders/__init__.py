"""Encoder architectures, their prompt hooks, and the classifier of the partial-label methods."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
