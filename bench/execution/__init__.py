"""Scheduling and execution of trials, on Ray Tune or in the calling process."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
