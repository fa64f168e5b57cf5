from .graphs import validate_graphs as validate_graphs
