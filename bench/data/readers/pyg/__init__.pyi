from .reader import read_pyg_objects as read_pyg_objects
from .source import read_pyg_source as read_pyg_source
