from .appnp import APPNPBaseline as APPNPBaseline
from .gat import GATBaseline as GATBaseline
from .gcn import GCNBaseline as GCNBaseline
from .graphsage import GraphSAGEBaseline as GraphSAGEBaseline
from .mlp import MLPBaseline as MLPBaseline
