"""Samples the parameters of each trial of a cell.

A sample is a pure function of the cell, the trial number and a fixed prefix of the history, so a
search yields the same trials with any number of workers, and after any interruption.
"""

import itertools
import math
import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from weakgraph.bench.utils.hashing import derive_seed
from weakgraph.search_spaces.space import Dimension, parse_dimension

SEARCH_VERSION = 1
"""Part of every searched trial's key. Increment it when a change here alters a sample."""
MAX_CONCURRENT_TRIALS = 2
"""Trial k depends on trials 0 to k - MAX_CONCURRENT_TRIALS, so this many trials of a cell can run at once."""
STARTUP_TRIAL_COUNT = 5
"""TPE samples at random until its history has this many trials."""

SamplerName = Literal["tpe", "random", "grid"]
ParamValues = dict[str, Any]
History = Sequence[tuple[ParamValues, float | None]]


@dataclass(frozen=True, eq=False)
class Search:
    """The hyperparameter search of one cell.

    Args:
        space: The dimensions by parameter name, in a sweep file's syntax.
        defaults: The value of every parameter in trial 0.
        sampler: "tpe", "random" or "grid".
        seed: The task's seed.
        first_trial: 1 if the budget exactly covers a grid that excludes the defaults, which skips them.
    """

    space: Mapping[str, Any]
    defaults: ParamValues
    sampler: SamplerName
    seed: int
    first_trial: int = 0

    def suggest_params(self, index: int, history: History) -> ParamValues:
        """Sample the parameters of a trial.

        Args:
            index: The trial's index in the cell.
            history: The parameters and validation score of each earlier trial. A failed trial scores None.

        Returns:
            The value of every parameter, searched or not.
        """
        number = index + self.first_trial
        if number == 0:
            return dict(self.defaults)
        dimensions = _parse_dimensions(self.space)
        if self.sampler == "grid":
            points = _iterate_grid_points(dimensions, self.defaults, self.seed)
            return self.defaults | next(itertools.islice(points, number - 1, None))
        visible = history[: max(0, number - MAX_CONCURRENT_TRIALS + 1)] if self.sampler == "tpe" else []
        return self.defaults | _sample_params(dimensions, visible, derive_seed("sampler", self.seed, number))


def get_trial_numbers(space: Mapping[str, Any], defaults: ParamValues, sampler: str, budget: int) -> range:
    """Return the numbers of the trials that a cell runs. Number 0 is the defaults.

    Args:
        space: The dimensions by parameter name.
        defaults: The default value of every parameter.
        sampler: "tpe", "random" or "grid".
        budget: The maximum number of trials.
    """
    if not space:
        return range(1)
    if sampler != "grid":
        return range(budget)
    axes = {name: dimension.get_grid_values() for name, dimension in _parse_dimensions(space).items()}
    if all(defaults[name] in axis for name, axis in axes.items()):
        return range(min(budget, count_grid_points(space)))
    # With a budget of exactly the grid's size, the defaults would displace one of its points.
    if budget == count_grid_points(space):
        return range(1, budget + 1)
    return range(min(budget, count_grid_points(space) + 1))


def count_grid_points(space: Mapping[str, Any]) -> int:
    """Return the number of points in the grid over `space`."""
    return math.prod(len(dimension.get_grid_values()) for dimension in _parse_dimensions(space).values())


def _parse_dimensions(space: Mapping[str, Any]) -> dict[str, Dimension]:
    return {name: parse_dimension(space[name]) for name in sorted(space)}


def _iterate_grid_points(
    dimensions: Mapping[str, Dimension], defaults: ParamValues, seed: int
) -> Iterator[ParamValues]:
    """Yield every point except the defaults, shuffled so that a small budget still varies each axis."""
    axes = {name: dimension.get_grid_values() for name, dimension in dimensions.items()}
    size = math.prod(map(len, axes.values()))
    rng = random.Random(derive_seed("sampler", seed))
    visited: set[int] = set()
    while len(visited) < size:
        number = rng.randrange(size)
        if number in visited:
            continue
        visited.add(number)
        point = {}
        for name, axis in axes.items():
            number, index = divmod(number, len(axis))
            point[name] = axis[index]
        if defaults | point != defaults:
            yield point


def _sample_params(dimensions: Mapping[str, Dimension], history: History, seed: int) -> ParamValues:
    import optuna

    optuna.logging.set_verbosity(optuna.logging.WARNING)
    distributions = {name: dimension.to_distribution() for name, dimension in dimensions.items()}
    sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=STARTUP_TRIAL_COUNT, multivariate=False)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    for params, score in history:
        optuna_params = {name: dimension.to_optuna(params[name]) for name, dimension in dimensions.items()}
        optuna_params = {name: value for name, value in optuna_params.items() if value is not None}
        study.add_trial(
            optuna.trial.create_trial(
                params=optuna_params,
                distributions={name: distributions[name] for name in optuna_params},
                # A failure counts as the worst score, which steers the search away from it.
                value=-math.inf if score is None else score,
            )
        )
    sampled = study.ask(distributions).params
    return {name: dimension.from_optuna(sampled[name]) for name, dimension in dimensions.items()}
