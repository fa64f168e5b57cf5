"""A method on a toy task, planned and trained as in a sweep."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from weakgraph.bench.conformance.toy_data import NUM_ITEMS, create_toy_data
from weakgraph.bench.execution.local_trial import LocalTrial
from weakgraph.bench.planning.plan import Cell
from weakgraph.bench.planning.planner import create_plan
from weakgraph.bench.utils.errors import InputError
from weakgraph.bench.utils.validation import UnsupportedTaskError
from weakgraph.methods.base.method import METHODS
from weakgraph.methods.specs import Level

ALL_ITEMS = torch.arange(NUM_ITEMS)
SMALL_PARAMS = {"epochs": 3, "batch_size": 16, "width": 16}
RANDOM_ENCODER = {"objective": "random", "width": 64, "layers": 2}
TRANSFERRED_ENCODER = RANDOM_ENCODER | {
    "objective": "graphcl",
    "source": "digits-knn",
    "params": {"epochs": 1, "most_items": 64},
}


@dataclass(frozen=True, eq=False)
class TrialFixture(LocalTrial):
    def compute_logits(self) -> Tensor:
        return self.train().logits(ALL_ITEMS)


@dataclass(frozen=True, eq=False)
class MethodUnderTest:
    method: str
    level: Level
    reload: Callable[[], object] = lambda: None
    """Reloads the method's module, which resets its global state."""
    encoder: dict[str, Any] = field(default_factory=lambda: RANDOM_ENCODER)
    plugins: tuple[Path, ...] = ()
    """The toy sweep's plugin files. A plugin shadows a built-in method only in a sweep that lists it."""

    def plan_cell(
        self,
        params: dict[str, Any] | None = None,
        degenerate: bool = False,
        sparse: bool = False,
        **keys: Any,
    ) -> Cell:
        """Plan the toy sweep, with `keys` overriding its sweep keys."""
        small_params = {
            name: value
            for name, value in SMALL_PARAMS.items()
            if name in METHODS[self.method].Params.model_fields
        }
        sweep = {
            "datasets": [{"name": "the toy task", "data": create_toy_data(self.level, degenerate, sparse)}],
            "methods": {"name": self.method, "params": small_params | (params or {})},
            "encoders": self.encoder,
            "shots": 5,
            "noise": 0.3,
            "seeds": 1,
            "plugins": self.plugins,
        }
        return create_plan(sweep | keys).cells[0]

    def create_trial(
        self,
        params: dict[str, Any] | None = None,
        degenerate: bool = False,
        sparse: bool = False,
        **keys: Any,
    ) -> TrialFixture:
        return TrialFixture.from_cell(self.plan_cell(params, degenerate, sparse, **keys))

    @cached_property
    def default_trial(self) -> TrialFixture:
        return self.create_trial()

    def select_encoder(self) -> MethodUnderTest:
        """Return a copy with an encoder that the method supports, or raise `UnsupportedTaskError`."""
        try:
            self.plan_cell()
        except UnsupportedTaskError:
            with suppress(InputError):
                transferred = replace(self, encoder=TRANSFERRED_ENCODER)
                transferred.plan_cell()
                return transferred
            raise
        return self
