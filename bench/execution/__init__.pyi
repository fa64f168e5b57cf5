from .allocator import configure_allocator as configure_allocator
from .estimation import estimate_runtime as estimate_runtime
from .executor import execute_schedule as execute_schedule
from .local_trial import LocalTrial as LocalTrial
from .options import RunOptions as RunOptions
from .schedule import Schedule as Schedule
