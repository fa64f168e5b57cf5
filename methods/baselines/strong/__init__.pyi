from .method import Strong as Strong
from .params import StrongParams as StrongParams
