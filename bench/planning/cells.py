"""Expands an entry in a setting, which is one leaderboard row, into a cell per seed with trial keys."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from weakgraph.bench.config.sweep import SweepConfig
from weakgraph.bench.data.preprocessing.preprocessor import hash_edge_data
from weakgraph.bench.planning.datasets import PlannedDataset
from weakgraph.bench.planning.encoders import PlannedEncoder
from weakgraph.bench.planning.methods import PlannedMethod
from weakgraph.bench.planning.plan import Cell
from weakgraph.bench.planning.published_scores import get_published_score
from weakgraph.bench.planning.replay import Replay
from weakgraph.bench.planning.trial_keys import compute_trial_keys
from weakgraph.bench.preparation.jobs import hash_method
from weakgraph.bench.schemas.protocols import PROTOCOLS
from weakgraph.bench.schemas.records import TaskSpec, TrialSpec
from weakgraph.bench.schemas.results import CellInfo
from weakgraph.bench.search.sampler import SEARCH_VERSION, Search, get_trial_numbers
from weakgraph.bench.training.edge_inputs import describe_task, select_edge_inputs
from weakgraph.bench.training.inputs import InputsPlan
from weakgraph.bench.utils.errors import InputError
from weakgraph.bench.utils.hashing import hash_json
from weakgraph.bench.utils.validation import validate_params
from weakgraph.methods.base.method import METHODS
from weakgraph.methods.registry import is_built_in
from weakgraph.methods.specs import Outline
from weakgraph.search_spaces.space import parse_dimension

PRECISION_NOTES = {"float32": "", "bfloat16": "Its large matrix products were in bfloat16."}


@dataclass(frozen=True, eq=False)
class Entry:
    """A method with its encoder, on one dataset."""

    method: PlannedMethod
    encoder: PlannedEncoder
    inputs: dict[int, InputsPlan]
    """The trial inputs by task seed."""

    @property
    def name(self) -> str:
        return f"{self.method.label}/{self.encoder.label}" if self.encoder.label else self.method.label


def plan_cells(
    sweep: SweepConfig, data: PlannedDataset, setting: TaskSpec, entry: Entry, replay: Replay | None
) -> Iterator[Cell]:
    """Yield one cell per seed. With `replay`, each has a single trial with the recorded parameters."""
    method, dataset = entry.method, data.source.name
    method_space = method.get_search_space(create_outline(entry, setting))
    space = {} if replay else method_space
    sampler = sweep.search.sampler if sweep.search else "tpe"
    params = method.defaults.model_dump(mode="json")
    trial_numbers = get_trial_numbers(space, params, sampler, sweep.budget)
    edge_inputs = _collect_edge_inputs(entry, setting, params, method_space)
    edge_hashes = hash_edge_data(entry.encoder.dataset, edge_inputs)
    code_hash = hash_method(method.name)
    search_hash = hash_json(SEARCH_VERSION, method_space, sampler)
    encoder_keys = [job and job.key for job in map(entry.encoder.get_weights_job, (0, 1))]
    notes = [_describe_shadowing(method.name), entry.encoder.note, PRECISION_NOTES[sweep.precision]]
    row_fields = {
        **setting.model_dump(exclude={"seed", "folds"}),
        "split": data.split_name,
        "selection": PROTOCOLS[sweep.protocol].fixed_selection or sweep.selection,
        "dataset": dataset,
        "entry": entry.name,
        "method": method.label,
        "encoder": entry.encoder.label,
        "budget": sweep.budget,
        "searched": list(space),
        "entry_key": hash_json(
            code_hash, params, method_space and search_hash, encoder_keys, sweep.precision, *edge_hashes
        ),
        "encoder_varies": encoder_keys[0] != encoder_keys[1],
        "built_in_method": method.name if is_built_in(METHODS[method.name]) else "",
        "note": " ".join(filter(None, notes)),
        "published": get_published_score(sweep.published, dataset, setting, entry.name),
    }
    for seed, inputs in entry.inputs.items():
        task = setting.model_copy(update={"seed": seed})
        if replay:
            selected, row_fields["budget"] = replay.get_selection(dataset, data.split_name, entry.name, task)
            params = _merge_replayed_params(method, selected)
            edge_inputs = _collect_edge_inputs(entry, setting, params, {})
            edge_hashes = hash_edge_data(inputs.dataset, edge_inputs)
        spec = TrialSpec(
            task=task,
            method=method.name,
            params=params,
            selection=sweep.selection,
            audit=sweep.audit,
            precision=sweep.precision,
        )
        trial_keys = compute_trial_keys(spec, inputs, code_hash, edge_hashes, search_hash, trial_numbers)
        search = Search(space, params, sampler, seed, trial_numbers.start)
        yield Cell(
            CellInfo(**row_fields, seed=seed, trial_keys=trial_keys), spec, search, inputs, edge_inputs
        )


def _describe_shadowing(method: str) -> str:
    if method not in METHODS.list_shadowing_names():
        return ""
    return f"It is a plugin's method, not the built-in {method.lower()}. Rename the plugin's to run both."


def _merge_replayed_params(method: PlannedMethod, selected: dict[str, Any]) -> dict[str, Any]:
    defaults = method.defaults.model_dump(mode="json")
    params = validate_params(type(method.defaults), defaults | selected).model_dump(mode="json")
    for name in sorted(method.defaults.model_fields_set - method.explicit_dimensions):
        if params[name] != defaults[name]:
            raise InputError(
                f"The sweep fixes {name} at {defaults[name]}, but the replayed run had {params[name]}."
            )
    return params


def create_outline(entry: Entry, setting: TaskSpec) -> Outline:
    outline = describe_task(entry.encoder.dataset, setting, entry.encoder.shape)
    return replace(outline, transferred=entry.encoder.source is not None)


def _collect_edge_inputs(
    entry: Entry, setting: TaskSpec, params: dict[str, Any], space: dict[str, Any]
) -> frozenset[str]:
    """Return the edge inputs that `prepare` or any trial receives. Raise InputError if one is invalid."""
    name, dataset, shape = entry.method.name, entry.encoder.dataset, entry.encoder.shape
    overrides = [{key: value} for key in space for value in parse_dimension(space[key]).get_boundary_values()]
    edge_inputs = dataset.resolve_edge_inputs(
        METHODS[name].edge_inputs if METHODS[name].overrides("prepare") else ()
    )
    return edge_inputs.union(
        *(
            select_edge_inputs(name, params | override, dataset, setting, shape)
            for override in [{}, *overrides]
        )
    )
