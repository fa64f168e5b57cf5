from .srp_prism import SRPPRISM as SRPPRISM
