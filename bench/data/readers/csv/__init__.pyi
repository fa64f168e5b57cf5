from .reader import read_tables as read_tables
