"""The fine-tuning control."""

from weakgraph.methods.base.adapter import Adapter
from weakgraph.methods.base.method import METHODS


@METHODS.register("fine-tune")
class FineTune(Adapter):
    """Control: train the entire encoder together with a linear head.

    With the `random` objective, this is supervised training from scratch.
    """

    trains_encoder = True
