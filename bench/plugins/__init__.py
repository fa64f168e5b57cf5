"""Users' methods, encoders, objectives and datasets: in files, or installed with an entry point."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
