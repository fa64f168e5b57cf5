from .api.functions import check as check
from .api.functions import fit as fit
from .api.functions import load_tables as load_tables
from .api.functions import predict as predict
from .api.functions import run as run
from .data.catalog import register_dataset as register_dataset
from .utils.errors import InputError as InputError
from .utils.errors import PlanWarning as PlanWarning
