"""Peak memory and processor time of each few-shot method's trial, in a process of its own.

    python benchmarks/few_shot_memory.py Squirrel
    python benchmarks/few_shot_memory.py Squirrel "{protocol: srp-paper, methods: srp}"
    python benchmarks/few_shot_memory.py generated "{params: {epochs: 3, readout: node}}"

`generated` is a graph of ogbn-arxiv's size. The second argument overrides keys of the sweep. Memory is the
whole process's, with the dataset, and any pretraining and preparation that is not yet cached.
"""

import multiprocessing
import resource
import sys
import time

import torch
from torch_geometric.data import Data

from weakgraph.bench.planning.plan import Cell
from weakgraph.bench.planning.planner import create_plan
from weakgraph.bench.preparation.jobs import resolve_trial_inputs
from weakgraph.bench.training.trial import run_trial
from weakgraph.search_spaces.yaml_parser import parse_yaml

METHODS = (
    "srp gpf gpf-plus edgeprompt edgeprompt-plus graphlora graphprompt all-in-one gppt "
    "linear-probe fine-tune smoothed-features"
)


def generate_graph(
    nodes: int = 170_000, edges: int = 1_200_000, features: int = 128, classes: int = 40
) -> Data:
    """Heavy-tailed degrees: the largest is about 20,000."""
    torch.manual_seed(0)
    y, cited = torch.randint(classes, (nodes,)), (nodes * torch.rand(edges) ** 3).long()
    x = torch.randn(nodes, features) + 0.3 * torch.randn(classes, features)[y]
    return Data(x=x, edge_index=torch.stack([torch.randint(nodes, (edges,)), cited]), y=y)


def measure_trial(cell: Cell) -> None:
    inputs, start_time = resolve_trial_inputs(cell.inputs), time.process_time()
    record = run_trial(cell.defaults, inputs)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    seconds = time.process_time() - start_time
    print(f"{cell.info.entry:40} {peak:5.2f} GB {seconds:7.1f} s  {record.error or 'ok'}", flush=True)


if __name__ == "__main__":
    torch.set_num_threads(1)
    dataset = generate_graph() if sys.argv[1] == "generated" else sys.argv[1]
    sweep = {
        "datasets": [dataset],
        "methods": METHODS.split(),
        "shots": 5,
        "seeds": 1,
        "params": {"epochs": 2},
    }
    # The first optimizer imports much of torch, which a worker does once and not in every trial.
    torch.optim.Adam([torch.zeros(1)])
    for cell in create_plan(sweep | parse_yaml(" ".join(sys.argv[2:]) or "{}")).cells:
        process = multiprocessing.get_context("fork").Process(target=measure_trial, args=(cell,))
        process.start()
        process.join()
        if process.exitcode:
            sys.exit(f"{cell.info.entry} ended with status {process.exitcode}.")
