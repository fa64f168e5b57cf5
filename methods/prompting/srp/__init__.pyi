from .method import SRP as SRP
from .method import SRPParams as SRPParams
