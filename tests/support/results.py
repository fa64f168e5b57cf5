"""Synthetic results, for testing and timing reports without training."""

import itertools
import json

import numpy as np
import pandas as pd

from weakgraph.bench.schemas.records import TrialRecord
from weakgraph.bench.schemas.results import CellInfo, DatasetInfo, StoredSweep, SweepInfo
from weakgraph.bench.utils.hashing import hash_json

MARKUP_NAMES = ["a_b & <c> 50%", "=1+1", "<script>alert(1)</script>", "[red]x[/] $\\bad{$ #|~^", "*τ é 数 --"]
"""Each is markup, a formula or unprintable in some format."""
FAILED = {
    "status": "failed",
    "train_seconds": 0.1,
    "error": "The loss diverged",
    "traceback": "Traceback <here>",
}


def create_dataset_info(name, **changes):
    fields = {"level": "graph", "items": 600, "classes": 6, "features": 21, "labelled_share": 1.0}
    fields |= {"mean_candidates": 1.0, "has_ground_truth": True, "fingerprint": hash_json(name)}
    return DatasetInfo(name=name, credit=f"The authors of {name}", **fields | changes)


def create_cell_info(entry, seed, trials=1, **changes):
    fields = {"protocol": "strict", "selection": "covering-rate", "dataset": "toy", "shots": "all"}
    fields |= {"noise_model": "uniform", "noise": 0.0, "method": entry, "encoder": "", "budget": trials}
    fields |= {"entry": entry, "seed": seed, "entry_key": hash_json(entry)} | changes
    return CellInfo(trial_keys=[hash_json(fields, trial) for trial in range(trials)], **fields)


def create_record(score, **changes):
    fields = {
        "status": "ok",
        "train_seconds": 1.0,
        "validation": 0.5,
        "accuracy": score,
        "covering_rate": score,
    }
    return fields | {"train_items": 420, "validation_items": 60, "test_items": 120, "epoch": 9} | changes


def create_results(cells, name="sweep", **dataset_changes):
    """Build a sweep's results. `cells` pairs each CellInfo with the fields of its stored trials."""
    stored = {
        key: {"params": "{}"} | dict.fromkeys(TrialRecord.model_fields) | fields
        for cell, trials in cells
        for key, fields in zip(cell.trial_keys, trials, strict=False)
    }
    curves = {key: fields.pop("curves") or {} for key, fields in stored.items()}
    datasets = [
        create_dataset_info(name, **dataset_changes)
        for name in dict.fromkeys(cell.dataset for cell, _ in cells)
    ]
    return StoredSweep(
        info=SweepInfo(
            name=name, sweep={"datasets": [dataset.name for dataset in datasets]}, datasets=datasets
        ),
        cells=[cell for cell, _ in cells],
        trials=pd.DataFrame.from_dict(stored, orient="index"),
        curves=curves.__getitem__,
        provenance={"weakgraph": "0.1.0", "torch": "2.13.0"},
    )


def create_cells(scores, record=None, **cell_changes):
    """Build one-trial cells from scores by entry and seed. A score may be "failed", or None if unfinished."""
    return [
        (
            create_cell_info(entry, seed, **cell_changes),
            [] if score is None else [FAILED if score == "failed" else create_record(score, **record or {})],
        )
        for entry, seed_scores in scores.items()
        for seed, score in enumerate(seed_scores)
    ]


def create_results_from_scores(scores, record=None, **cell_changes):
    return create_results(create_cells(scores, record, **cell_changes))


def create_search_results(entries, datasets=("toy",), shots=("all",), noise=(0.0,), seeds=3, trials=6):
    """Build results in which earlier entries are better, and only `lr` affects a trial's score."""
    rng = np.random.default_rng(0)
    cells = []
    for dataset, num_shots, noise_level, (entry_index, entry), seed in itertools.product(
        datasets, shots, noise, enumerate(entries), range(seeds)
    ):
        base_score = (
            0.8
            - 0.2 * entry_index / len(entries)
            - 0.3 * noise_level
            - (0 if num_shots == "all" else 0.3 / num_shots)
            + rng.normal(0, 0.02)
        )
        searched = ["lr", "width", "norm"] * (trials > 1)
        cell = create_cell_info(
            entry, seed, trials, dataset=dataset, shots=num_shots, noise=noise_level, searched=searched
        )
        cells.append(
            (cell, [_sample_trial(rng, base_score, entry_index, noise_level) for _ in range(trials)])
        )
    return create_results(cells)


def _sample_trial(rng, base_score, entry_index, noise):
    params = {"lr": 10 ** rng.uniform(-4, -1), "width": int(rng.choice([32, 64, 128])), "epochs": 50}
    params["norm"] = str(rng.choice(["batch", "none"]))
    score = base_score - 0.04 * (np.log10(params["lr"]) + 2.5) ** 2
    progress = 1 - np.exp(-np.arange(1, 51) / (4 + entry_index))
    curves = {"epoch": np.arange(1, 51), "loss": 2 - 1.8 * progress, "validation": score * progress}
    curves |= {"disambiguation": 0.9 * progress} if noise else {}
    return create_record(
        score,
        params=json.dumps(params),
        validation=score + rng.normal(0, 0.01),
        macro_f1=score - 0.02,
        auroc=0.5 + score / 2,
        disambiguation=0.9 - noise / 2,
        test_chosen_accuracy=score + 0.02,
        mean_candidates=1 + 5 * noise,
        train_seconds=0.4 * (1 + entry_index) ** 1.5,
        trainable_parameters=1000 * (1 + entry_index) ** 2,
        curves={name: series.tolist() for name, series in curves.items()},
    )
