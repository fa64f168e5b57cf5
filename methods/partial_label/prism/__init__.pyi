from .disambiguator import Disambiguator as Disambiguator
from .disambiguator import DisambiguatorParams as DisambiguatorParams
from .method import PRISM as PRISM
