"""Whole trials with their large products in bfloat16, against the same trials in float32."""

from statistics import mean

import torch
from scipy import stats

from benchmarks.speed.timing import is_selected, print_header, print_row
from weakgraph import bench
from weakgraph.methods.ops.precision import supports_bfloat16

CASES = [
    ("srp", "Cora", 10, {"protocol": "srp-paper", "encoder": "published-graphcl"}),
    ("cc", "ENZYMES", 5, {"protocol": "prism-paper", "noise": 0.3, "params": {"standardise": True}}),
]


def print_report(selected: list[str], device: str) -> None:
    print(f"\nbfloat16 instructions: {'yes' if supports_bfloat16(torch.device(device)) else 'no'}")
    print_header("Method", "Dataset", "Seeds", "float32, s", "bfloat16, s", "Gain", "Accuracies", "Paired p")
    for method, dataset, seeds, keys in CASES:
        if not is_selected(selected, method, dataset):
            continue
        records_by_precision = [
            [
                bench.fit(dataset, method, seed=seed, device=device, precision=name, **keys).record
                for seed in range(seeds)
            ]
            for name in ("float32", "bfloat16")
        ]
        exact, rounded = (
            mean(record.train_seconds for record in records) for records in records_by_precision
        )
        accuracies = [[record.accuracy for record in records] for records in records_by_precision]
        print_row(
            f"`{method}`",
            dataset,
            seeds,
            f"{exact:.1f}",
            f"{rounded:.1f}",
            f"{exact / rounded:.2f}×",
            " → ".join(f"{100 * mean(scores):.1f}" for scores in accuracies),
            f"{stats.ttest_rel(*accuracies).pvalue:.2f}",
        )
