"""The test score that ranks each cell."""

import numpy as np
import pandas as pd

from weakgraph.bench.schemas.columns import METRICS


def get_metric_scores(cells: pd.DataFrame) -> pd.Series:
    """Return each cell's value in the column that its `metric` names, or NaN if it has no result."""
    conditions = [(cells["metric"] == name) & (cells["status"] == "ok") for name in METRICS]
    return pd.Series(np.select(conditions, [cells[name] for name in METRICS], np.nan), cells.index, float)
