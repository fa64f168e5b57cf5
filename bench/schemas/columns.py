"""The column names of the result tables."""

SETTING_COLUMNS = [
    "protocol",
    "selection",
    "dataset",
    "split",
    "shots",
    "noise_model",
    "noise",
    "budget",
    "fingerprint",
]
"""Rows share a leaderboard only if all of these are equal."""
REGIME_COLUMNS = ["protocol", "selection", "noise_model", "budget"]
"""Settings are compared, in a figure or across datasets, only if these are equal."""
ENTRY_COLUMNS = ["entry", "method", "encoder"]
CELL_COLUMNS = [*SETTING_COLUMNS, *ENTRY_COLUMNS, "seed"]

SCORE_COLUMNS = ["accuracy", "covering_rate", "macro_f1", "auroc", "disambiguation", "test_chosen_accuracy"]
TASK_COLUMNS = [
    "mean_candidates",
    "commonest_candidate",
    "constant_accuracy",
    "constant_macro_f1",
    "train_items",
    "validation_items",
    "test_items",
]
COST_COLUMNS = ["train_seconds", "trainable_parameters"]
MEASUREMENT_COLUMNS = ["validation", *SCORE_COLUMNS, *COST_COLUMNS, *TASK_COLUMNS, "epoch"]
"""The numbers that a trial records."""
METADATA_COLUMNS = [
    "metric",
    "published",
    "note",
    "known_leak",
    "searched",
    "encoder_varies",
    "fixed_split",
    "entry_key",
    "credit",
    "plan_notes",
    "built_in_method",
]
"""The plan's metadata for an entry in a setting."""
ENVIRONMENT = ["release", "libraries", "device", "processor"]
"""The software and hardware of a row's trials."""
OPTIONAL_COLUMNS = [
    "split",
    "built_in_method",
    "constant_accuracy",
    "constant_macro_f1",
    "plan_notes",
    "libraries",
    "device",
    "processor",
]
"""A runs.csv of release 0.3.0 or earlier lacks these."""

TRIAL_COLUMNS = [*CELL_COLUMNS, "trial", "status", "validation", "train_seconds", "params", "error", "key"]
RUN_COLUMNS = [
    *CELL_COLUMNS,
    "status",
    *MEASUREMENT_COLUMNS,
    "params",
    "trial",
    "trials",
    "failed_trials",
    "error",
    *METADATA_COLUMNS,
    *ENVIRONMENT,
    "key",
]

METRICS = {"accuracy": "accuracy", "macro_f1": "macro-F1", "auroc": "AUROC", "covering_rate": "covering rate"}
"""The display name of each score column that can rank a leaderboard."""
PROXY_METRIC = "covering_rate"
"""Ranks the leaderboards of data without true test labels, whichever metric is requested."""

RUNS_FILE = "runs.csv"
