"""How the tasks of a setting's seeds are related, which determines the valid tests."""

import numpy as np
import pandas as pd

from weakgraph.bench.schemas.protocols import PROTOCOLS


def get_num_folds(rows: pd.DataFrame) -> pd.Series:
    """Return each row's number of cross-validation folds, or 0 for another split."""
    return rows["split"].astype(str).str.extract(r"^([1-9]\d*)-fold$", expand=False).fillna("0").astype(int)


def get_test_train_ratios(rows: pd.DataFrame) -> np.ndarray:
    """Return the Nadeau-Bengio term n_test / n_train: 1 / (k - 1) for k folds, and otherwise 0.

    n_train counts every item outside the test fold, since validation items also determine the model.
    """
    num_folds = get_num_folds(rows)
    return (1 / (num_folds - 1)).where(num_folds > 1, 0.0).to_numpy()


def has_identical_tasks(rows: pd.DataFrame) -> np.ndarray:
    """Return whether all seeds of each row have the same training labels and test set."""
    fixed_protocols = [name for name, protocol in PROTOCOLS.items() if protocol.fixed_noise_seed is not None]
    has_fixed_labels = rows["fixed_split"] & (rows["shots"] == "all") & (rows["noise"] == 0)
    return (has_fixed_labels | rows["protocol"].isin(fixed_protocols)).to_numpy(dtype=bool)
