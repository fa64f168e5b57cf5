from .fine_tune import FineTune as FineTune
from .grand import GRAND as GRAND
from .label_propagation import LabelPropagation as LabelPropagation
from .linear_probe import LinearProbe as LinearProbe
from .poisson import Poisson as Poisson
from .smoothed_features import SmoothedFeatures as SmoothedFeatures
from .strong.method import Strong as Strong
