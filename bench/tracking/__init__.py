"""The results directory and its MLflow store: the `Store` interface, with two implementations."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
