from .reader import is_networkx_data as is_networkx_data
from .reader import read_network_file as read_network_file
from .reader import read_networkx_graphs as read_networkx_graphs
