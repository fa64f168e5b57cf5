from .sampler import MAX_CONCURRENT_TRIALS as MAX_CONCURRENT_TRIALS
from .sampler import SEARCH_VERSION as SEARCH_VERSION
from .sampler import Search as Search
from .sampler import count_grid_points as count_grid_points
from .sampler import get_trial_numbers as get_trial_numbers
