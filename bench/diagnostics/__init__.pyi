from .rendering import print_diagnosis as print_diagnosis
from .rendering import write_diagnosis as write_diagnosis
from .spectrum import Diagnosis as Diagnosis
from .spectrum import diagnose as diagnose
