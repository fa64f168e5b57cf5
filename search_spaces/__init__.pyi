from .space import Choices as Choices
from .space import Dimension as Dimension
from .space import Range as Range
from .space import load_builtin_space as load_builtin_space
from .space import parse_dimension as parse_dimension
from .yaml_parser import parse_yaml as parse_yaml
