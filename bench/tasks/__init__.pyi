from .task import SampledTask as SampledTask
from .task import check_task as check_task
from .task import sample_task as sample_task
