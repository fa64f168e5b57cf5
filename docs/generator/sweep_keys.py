"""The sweep key reference, from the field descriptions of the config models."""

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from docs.generator.markdown import format_table, format_value
from weakgraph.bench.config.sweep import (
    COMPOSITION_KEYS,
    EncoderConfig,
    MethodConfig,
    PublishedScores,
    SearchConfig,
    SweepConfig,
)
from weakgraph.bench.data.options import DatasetOptions

MODELS: dict[str, type[BaseModel]] = {
    model.__name__: model
    for model in (SweepConfig, DatasetOptions, MethodConfig, EncoderConfig, SearchConfig, PublishedScores)
}


def render_keys(model_name: str) -> str:
    model = MODELS[model_name]
    rows = [
        (f"`{key}`", _format_default(field), field.description or "")
        for key, field in model.model_fields.items()
    ]
    if model is SweepConfig:
        rows += [(f"`{key}`", "", description) for key, description in COMPOSITION_KEYS.items()]
    return format_table(("Key", "Default", "Description"), rows)


def _format_default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    default = field.get_default(call_default_factory=True)
    if default in (None, (), [], {}):
        return ""
    if isinstance(default, list) and len(default) == 1:
        [default] = default
    if isinstance(default, BaseModel):
        default = default.model_dump(mode="json", exclude_defaults=True)
    return f"`{format_value(default)}`"
