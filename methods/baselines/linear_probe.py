"""The linear probe control."""

from weakgraph.methods.base.adapter import Adapter
from weakgraph.methods.base.method import METHODS


@METHODS.register("linear-probe")
class LinearProbe(Adapter):
    """Control: train a linear head on the frozen encoder, with no prompt.

    A prompt's contribution is its improvement over this method.
    """
