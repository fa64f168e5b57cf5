"""The parameters of methods that are fitted without epochs."""

from pydantic import Field

from weakgraph.methods.base.method import Params


class EpochFreeParams(Params):
    epochs: int = Field(1, ge=1, description="Unused: the method has no epochs.")
    lr: float = Field(1e-3, gt=0, description="Unused.")
    weight_decay: float = Field(0.0, ge=0, description="Unused.")
    batch_size: int = Field(32, ge=1, description="Unused.")
