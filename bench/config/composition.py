"""Expands the `base` and `parts` keys of a sweep into one `SweepConfig` per part."""

from collections.abc import Mapping
from typing import Any

from weakgraph.bench.config.sweep import BUILTIN_SWEEPS, COMPOSITION_KEYS, SweepConfig, to_list
from weakgraph.bench.utils.errors import InputError
from weakgraph.bench.utils.validation import add_error_context, check_names, resolve_name
from weakgraph.search_spaces.yaml_parser import parse_yaml

SWEEP_WIDE_KEYS = ("protocol", "selection", "noise_model", "metric")
"""The keys that must have the same value in all parts."""


def compose_parts(config: Any) -> list[SweepConfig]:
    """Validate a parsed sweep and return its parts. Each inherits the top-level keys that it omits."""
    if not isinstance(config, Mapping):
        return [SweepConfig.model_validate(config)]
    check_names("key", config, [*SweepConfig.model_fields, *COMPOSITION_KEYS])
    if config.get("base"):
        return _compose_from_base(config)
    shared = {key: value for key, value in config.items() if key not in COMPOSITION_KEYS}
    if not config.get("parts"):
        return [SweepConfig.model_validate(shared)]
    parts = []
    for number, part in enumerate(to_list(config["parts"]), 1):
        with add_error_context(f"part {number}"):
            parts.append(
                SweepConfig.model_validate(shared | dict(part) if isinstance(part, Mapping) else part)
            )
    for key in SWEEP_WIDE_KEYS:
        first, *others = dict.fromkeys(getattr(part, key) for part in parts)
        if others:
            raise InputError(f"All parts must have the same `{key}`, but got {first!r} and {others[0]!r}.")
    return parts


def _compose_from_base(config: Mapping[str, Any]) -> list[SweepConfig]:
    parts = compose_parts(_merge_with_base(config))
    sections = [config, *(part for part in to_list(config.get("parts") or []) if isinstance(part, Mapping))]
    explicit_keys = {key for section in sections for key, value in section.items() if value is not None}
    for part in parts:
        part._inherited_keys = frozenset({"parts", *SweepConfig.model_fields} - explicit_keys)
    return parts


def _merge_with_base(config: Mapping[str, Any]) -> dict[str, Any]:
    """Return `config` merged over its `base`. The keys of `config` also override the base's parts."""
    base_name = resolve_name("built-in sweep", str(config["base"]), BUILTIN_SWEEPS)
    base = parse_yaml(BUILTIN_SWEEPS[base_name].read_bytes())
    base = _merge_with_base(base) if base.get("base") else base
    overrides = {key: value for key, value in config.items() if key != "base" and value is not None}
    parts = []
    for part in base.get("parts", []):
        parts.append({key: part[key] for key in part if key not in overrides})
        if "datasets" in overrides:
            parts[-1]["datasets"] = _select_datasets(to_list(overrides["datasets"]), part, base)
    return base | {"parts": [part for part in parts if part.get("datasets") != []]} | overrides


def _select_datasets(requested: list[Any], part: dict[str, Any], base: dict[str, Any]) -> list[Any]:
    """Return the requested datasets that `part` runs. One that `base` lacks is run like its first dataset."""

    def get_names(base_part: dict[str, Any]) -> list[str]:
        return [name.lower() for name in to_list((base | base_part)["datasets"])]

    base_names = [name for base_part in base["parts"] for name in get_names(base_part)]
    names = [value.strip().lower() if isinstance(value, str) else None for value in requested]
    return [
        value
        for value, name in zip(requested, names, strict=True)
        if (name if name in base_names else base_names[0]) in get_names(part)
    ]
