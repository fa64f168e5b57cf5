from .loading import read_sweep as read_sweep
from .sweep import BUILTIN_SWEEPS as BUILTIN_SWEEPS
from .sweep import EncoderConfig as EncoderConfig
from .sweep import MethodConfig as MethodConfig
from .sweep import PublishedScores as PublishedScores
from .sweep import SearchConfig as SearchConfig
from .sweep import SweepConfig as SweepConfig
from .sweep import resolve_path as resolve_path
