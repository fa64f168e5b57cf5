"""Sweeps, single trials and predictions from Python. Names load on first use, so the CLI starts fast."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
