from .dispatch import read_named_dataset as read_named_dataset
from .dispatch import read_user_data as read_user_data
