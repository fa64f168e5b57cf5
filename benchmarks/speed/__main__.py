"""Times weakgraph against the stock-PyG references, and prints Markdown tables.

Run from the repository's root: python -m benchmarks.speed [PART ...] [--only srp gpf/Cora] [--device cuda]
"""

import argparse
from importlib import import_module

import threadpoolctl
import torch
import torch._dynamo  # The first optimizer would import it, inside a timing.

from benchmarks.speed.timing import measure_matrix_rate
from weakgraph.bench.execution.allocator import configure_allocator

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("parts", nargs="*", default=["methods", "pretraining", "stages", "precision", "growth"])
parser.add_argument("--only", nargs="+", default=[], help="methods, datasets, or method/dataset")
parser.add_argument("--device", default="cpu")
arguments = parser.parse_args()

parts = [import_module(f"benchmarks.speed.{part}") for part in arguments.parts]
# As on a worker. The references get the same.
configure_allocator()
torch.set_num_threads(1)
threadpoolctl.threadpool_limits(1)
print(f"Matrix rate on {arguments.device}: {measure_matrix_rate(arguments.device) / 1e9:.0f} GFLOP/s")
for part in parts:
    part.print_report(arguments.only, arguments.device)
