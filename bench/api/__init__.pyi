from .functions import check as check
from .functions import fit as fit
from .functions import load_tables as load_tables
from .functions import predict as predict
from .functions import run as run
from .runner import SweepOutcome as SweepOutcome
from .runner import run_plan as run_plan
