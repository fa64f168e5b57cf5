from .suite import Finding as Finding
from .suite import check_file as check_file
from .suite import check_method as check_method
