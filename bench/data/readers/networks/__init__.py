"""The readers of GraphML, GML and GEXF files and of networkx graphs."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
