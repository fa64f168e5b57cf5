from .method import GPPT as GPPT
from .method import GPPTParams as GPPTParams
