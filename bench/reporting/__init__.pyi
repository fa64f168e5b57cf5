from .terminal import print_leaderboards as print_leaderboards
from .writer import write_reports as write_reports
from .writer import write_source_reports as write_source_reports
