from .preprocessor import Preprocessor as Preprocessor
from .preprocessor import build_dataset as build_dataset
from .preprocessor import fit_preprocessor as fit_preprocessor
