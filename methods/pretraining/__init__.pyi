from .base import OBJECTIVES as OBJECTIVES
from .base import Objective as Objective
from .base import ObjectiveParams as ObjectiveParams
from .base import pretrain as pretrain
