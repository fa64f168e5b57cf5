"""Statistics of one setting's hyperparameter searches, from validation scores only."""

import json

import pandas as pd

MIN_IMPORTANCE_TRIALS = 20
"""With fewer trials, the top quantile is too small to estimate parameter importances."""
TARGET_QUANTILE = 0.25


def compute_search_curves(trials: pd.DataFrame) -> pd.DataFrame:
    """Return [num_entries, num_budgets]: the mean over seeds of the best validation score so far."""
    scores = trials.pivot(index=["entry", "seed"], columns="trial", values="validation")
    best = scores.cummax(axis=1).ffill(axis=1)
    means = best.groupby("entry", sort=False).mean().mask(best.isna().groupby("entry", sort=False).any())
    return means.rename(columns=lambda trial: trial + 1)


def parse_parameters(rows: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    """Return the parameters `names` of trials or runs as columns. Non-numeric columns become strings."""
    values = [[json.loads(params).get(name) for name in names] for params in rows["params"]]
    return pd.DataFrame(values, columns=names, dtype=object).apply(
        lambda column: (
            column.astype(float) if all(type(value) in (int, float) for value in column) else column.map(str)
        )
    )


def compute_importances(trials: pd.DataFrame, names: list[str]) -> dict[str, float]:
    """Return one entry's PED-ANOVA parameter importances, or {} if its trials are too few or too similar."""
    trials = trials[trials["status"] == "ok"]
    # Seeds differ in difficulty, so scores are centered within each seed.
    centered_scores = trials["validation"] - trials.groupby("seed")["validation"].transform("mean")
    is_degenerate = centered_scores.quantile(1 - 2 * TARGET_QUANTILE) <= centered_scores.min()
    if len(names) < 2 or len(trials) < MIN_IMPORTANCE_TRIALS or is_degenerate:
        return {}
    import optuna

    values = parse_parameters(trials, names)
    # Rank encoding treats linear and logarithmic ranges alike.
    codes = values.apply(lambda column: pd.factorize(column, sort=True)[0])
    distributions: dict[str, optuna.distributions.BaseDistribution] = {
        name: optuna.distributions.IntDistribution(0, int(codes[name].max()))
        if values[name].dtype == float
        else optuna.distributions.CategoricalDistribution(range(codes[name].max() + 1))
        for name in names
    }
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.RandomSampler())
    study.add_trials(
        optuna.trial.create_trial(params=params, distributions=distributions, value=value)
        for params, value in zip(codes.to_dict("records"), centered_scores, strict=True)
    )
    evaluator = optuna.importance.PedAnovaImportanceEvaluator(target_quantile=TARGET_QUANTILE)
    return optuna.importance.get_param_importances(study, evaluator=evaluator, params=names)
