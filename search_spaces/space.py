"""The syntax of a search space, shared by the built-in files, sweep files and plugins."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from weakgraph.search_spaces.yaml_parser import parse_yaml

if TYPE_CHECKING:
    from optuna.distributions import BaseDistribution

MAX_STEPS = 100_000
DEFAULT_GRID_SIZE = 3
"""The number of grid points in a range without a step: both bounds and the midpoint."""


class Range(BaseModel):
    """A numeric dimension. Its values are integers if both bounds are.

    Args:
        low: The lower bound, inclusive.
        high: The upper bound, inclusive.
        log: Whether to sample on a logarithmic scale.
        step: The distance between values. It must divide `high - low`, and excludes `log`.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    low: int | float
    high: int | float
    log: bool = False
    step: int | float | None = None

    @model_validator(mode="after")
    def check_bounds(self) -> Self:
        if self.low >= self.high:
            raise ValueError(f"low ({self.low}) must be below high ({self.high})")
        if self.log and self.low <= 0:
            raise ValueError(f"low must be positive if log is true, not {self.low}")
        if self.step is None:
            return self
        if self.log:
            raise ValueError(f"step ({self.step}) cannot be combined with log: true")
        if self.step <= 0 or abs((num_steps := (self.high - self.low) / self.step) - round(num_steps)) > 1e-9:
            raise ValueError(
                f"step ({self.step}) must be a positive divisor of the range from {self.low} to {self.high}"
            )
        if num_steps > MAX_STEPS:
            raise ValueError(
                f"step ({self.step}) yields {round(num_steps):,} steps; the limit is {MAX_STEPS:,}"
            )
        return self

    @property
    def is_integer(self) -> bool:
        return isinstance(self.low, int) and isinstance(self.high, int)

    def get_boundary_values(self) -> list[Any]:
        """Return the values that a method must accept for the entire range to be valid."""
        return [self.low, self.high] + ([self.low + self.step] if self.step else [])

    def get_grid_values(self) -> list[Any]:
        """Return the values that a grid search visits."""
        num_points = round((self.high - self.low) / self.step) + 1 if self.step else DEFAULT_GRID_SIZE
        fractions = [index / (num_points - 1) for index in range(1, num_points - 1)]
        if self.log:
            interior = [self.low * (self.high / self.low) ** fraction for fraction in fractions]
        else:
            interior = [self.low + (self.high - self.low) * fraction for fraction in fractions]
        rounded = [round(value) if self.is_integer else float(f"{value:.12g}") for value in interior]
        return sorted({self.low, *rounded, self.high})

    def to_distribution(self) -> BaseDistribution:
        """Return the Optuna distribution to sample from."""
        from optuna.distributions import FloatDistribution, IntDistribution

        if self.is_integer:
            return IntDistribution(int(self.low), int(self.high), self.log, int(self.step or 1))
        return FloatDistribution(self.low, self.high, self.log, self.step)

    def to_optuna(self, value: Any) -> Any:
        """Return the nearest value in the range, which a default may be outside; None for a non-number."""
        if not isinstance(value, int | float):
            return None
        if self.step:
            value = self.low + round((value - self.low) / self.step) * self.step
        return min(max(value, self.low), self.high)

    def from_optuna(self, value: Any) -> Any:
        """Convert a sample of the distribution to a parameter value."""
        return float(f"{value:.12g}") if self.step and not self.is_integer else value


class Choices(BaseModel):
    """A categorical dimension. Optuna samples an index, so a choice may be any value, even a list.

    Args:
        choices: The possible values.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    choices: list[Any] = Field(min_length=1)

    def get_boundary_values(self) -> list[Any]:
        """Return the values that a method must accept: all choices."""
        return self.choices

    def get_grid_values(self) -> list[Any]:
        """Return the values that a grid search visits."""
        return self.choices

    def to_distribution(self) -> BaseDistribution:
        """Return the Optuna distribution to sample from."""
        from optuna.distributions import CategoricalDistribution

        return CategoricalDistribution(range(len(self.choices)))

    def to_optuna(self, value: Any) -> int | None:
        """Return the index of `value`, or None if it is not a choice."""
        return self.choices.index(value) if value in self.choices else None

    def from_optuna(self, value: Any) -> Any:
        """Convert a sample of the distribution to a parameter value."""
        return self.choices[value]


Dimension = Range | Choices


def get_dimension_class(config: Any) -> type[Dimension]:
    """Return the class that parses the list or mapping `config`."""
    return Choices if isinstance(config, list) or "choices" in config else Range


def parse_dimension(config: list[Any] | dict[str, Any]) -> Dimension:
    """Parse one dimension of a search space.

    Args:
        config: A list of choices, or a mapping with the fields of `Range` or `Choices`.

    Returns:
        The validated dimension.
    """
    fields = {"choices": config} if isinstance(config, list) else config
    return get_dimension_class(config).model_validate(fields)


def load_builtin_space(method: str) -> dict[str, Any]:
    """Load the default search space of a built-in method.

    Args:
        method: The method's registered name.

    Returns:
        The unparsed dimensions by parameter name; empty if the method has no file.
    """
    path = Path(__file__).with_name(f"{method}.yaml")
    return parse_yaml(path.read_bytes()) if path.is_file() else {}
