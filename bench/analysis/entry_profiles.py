"""The learning curves and search statistics of each entry in a setting."""

from dataclasses import dataclass

import pandas as pd

from weakgraph.bench.analysis.leaderboard_view import LeaderboardView
from weakgraph.bench.analysis.search_statistics import (
    compute_importances,
    compute_search_curves,
    parse_parameters,
)
from weakgraph.bench.analysis.sources import CurveLoader


@dataclass(frozen=True, eq=False)
class ParameterProfile:
    name: str
    importance: float | None
    selected_values: pd.Series
    """The value in each seed's selected trial, as floats or strings."""

    @property
    def quantiles(self) -> tuple[float, float, float]:
        """The minimum, median and maximum of numeric `selected_values`."""
        return self.selected_values.min(), self.selected_values.median(), self.selected_values.max()


@dataclass(frozen=True, eq=False)
class EntryProfile:
    entry: str
    seed: int
    """The first finished seed. `params` and `curves` come from its selected trial."""
    params: str
    curves: dict[str, pd.Series]
    """Learning curves, indexed by epoch."""
    search_curve: pd.Series | None
    """The best validation score, indexed by search budget."""
    parameters: list[ParameterProfile]
    """The searched parameters, most important first."""


def build_entry_profiles(view: LeaderboardView, load_curves: CurveLoader) -> list[EntryProfile]:
    """Return a profile for each entry that has a result, best first."""
    runs = view.runs[view.runs["status"] == "ok"]
    first_runs = runs.drop_duplicates("entry").set_index("entry").to_dict("index")
    searched_runs = runs[runs["trials"] > 1]
    trials = view.trials.merge(searched_runs[["entry", "seed"]])
    search_curves = dict(compute_search_curves(trials).iterrows()) if len(trials) else {}
    profiles = []
    for entry in view.rows["entry"][view.rows["seeds"] > 0]:
        run = first_runs[entry]
        raw_curves = dict(load_curves(run["key"]))
        epochs = pd.Index(raw_curves.pop("epoch", []))
        curves = {name: pd.Series(values, epochs) for name, values in raw_curves.items()}
        parameters = []
        if run["trials"] > 1:
            entry_runs, entry_trials = (table[table["entry"] == entry] for table in (searched_runs, trials))
            parameters = _build_parameter_profiles(run["searched"].split(), entry_runs, entry_trials)
        profiles.append(
            EntryProfile(entry, run["seed"], run["params"], curves, search_curves.get(entry), parameters)
        )
    return profiles


def _build_parameter_profiles(
    names: list[str], runs: pd.DataFrame, trials: pd.DataFrame
) -> list[ParameterProfile]:
    importances, values = compute_importances(trials, names), parse_parameters(runs, names)
    return [ParameterProfile(name, importances.get(name), values[name]) for name in importances or names]
