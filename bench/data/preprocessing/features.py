"""The protocols' feature rules, as a transform that is fitted to a dataset and also applies to new graphs."""

import torch
from torch import Tensor

from weakgraph.bench.data.options import Scaling
from weakgraph.bench.data.preprocessing.edges import to_undirected_simple
from weakgraph.bench.data.raw_graphs import RawGraphs
from weakgraph.bench.schemas.protocols import FeatureRule
from weakgraph.bench.schemas.records import FrozenModel
from weakgraph.bench.utils.errors import InputError

MAX_DEGREE = 64
MIN_WORD_COUNT_COLUMNS = 50
MAX_WORD_COUNT_DENSITY = 0.25


class Attribute(FrozenModel):
    """A numeric column. A missing value becomes `fill`, and each value then (value − centre) / scale."""

    name: str
    fill: float
    centre: float
    scale: float


class FeatureTransform(FrozenModel):
    attributes: tuple[Attribute, ...] = ()
    types: tuple[tuple[str, str], ...] = ()
    """The column and the category of each one-hot feature."""
    max_degree: int | None = None
    """Set for featureless graphs, whose features are one-hot degrees clamped to this value."""

    @property
    def column_names(self) -> tuple[str, ...]:
        """The source columns that the transform reads."""
        names = [*(attribute.name for attribute in self.attributes), *(column for column, _ in self.types)]
        return tuple(dict.fromkeys(names))


def fit_features(raw: RawGraphs, rule: FeatureRule, scaling: Scaling | None = None) -> FeatureTransform:
    types = tuple((column, category) for column, category in raw.type_names)
    if not types and raw.attributes.isnan().all():
        return FeatureTransform(max_degree=min(int(_compute_degrees(raw).max()), MAX_DEGREE))
    if types and rule == "types-only":
        return FeatureTransform(types=types)
    x = raw.attributes
    scaling = scaling or ("standard" if rule == "standard" else "none")
    scale_mask = (
        torch.zeros(x.shape[1], dtype=torch.bool) if scaling == "none" else _select_columns_to_scale(x)
    )
    attributes = []
    for name, column, is_scaled in zip(raw.attribute_names, x.T.contiguous(), scale_mask, strict=True):
        # NumPy's sums, unlike torch's, do not depend on the number of threads.
        values = column[~column.isnan()].double().numpy()
        if not len(values):
            continue
        mean = float(values.mean())
        center, scale = 0.0, 0.0
        if is_scaled and scaling == "min-max":
            center, scale = float(values.min()), float(values.max() - values.min())
        elif is_scaled:
            center, scale = mean, float(values.std(ddof=1)) if len(values) > 1 else 0.0
        attributes.append(Attribute(name=name, fill=mean, centre=center, scale=scale or 1))
    return FeatureTransform(attributes=tuple(attributes), types=types)


def transform_features(raw: RawGraphs, transform: FeatureTransform) -> Tensor:
    if transform.max_degree is not None:
        return torch.eye(transform.max_degree + 1)[_compute_degrees(raw).clamp(max=transform.max_degree)]
    return torch.cat([_scale_attributes(raw, transform.attributes), _encode_types(raw, transform.types)], 1)


def list_unused_features(raw: RawGraphs, transform: FeatureTransform) -> list[str]:
    attributes, types = {attribute.name for attribute in transform.attributes}, set(transform.types)
    return [name for name in raw.attribute_names if name not in attributes] + [
        f"{column} = {category}" for column, category in raw.type_names if (column, category) not in types
    ]


def _select_columns_to_scale(x: Tensor) -> Tensor:
    """Return a mask of the non-binary columns, or an empty mask if together they resemble word counts."""
    is_nonbinary = ~((x == 0) | (x == 1) | x.isnan()).all(0)
    values = x[:, is_nonbinary]
    is_word_counts = (
        values.shape[1] >= MIN_WORD_COUNT_COLUMNS
        and not (values < 0).any()
        and values.count_nonzero() <= MAX_WORD_COUNT_DENSITY * values.numel()
    )
    return torch.zeros_like(is_nonbinary) if is_word_counts else is_nonbinary


def _scale_attributes(raw: RawGraphs, expected: tuple[Attribute, ...]) -> Tensor:
    indices = {name: column for column, name in enumerate(raw.attribute_names)}
    for attribute in expected:
        if attribute.name not in indices:
            raise InputError(
                f"The model needs a numeric feature {attribute.name!r}, which these graphs lack."
            )
    if expected and all(name == f"x{column}" for name, column in indices.items()):
        # Unnamed columns are identified by index, so a wider matrix has different features.
        num_expected = indices[expected[-1].name] + 1
        if not raw.attributes[:, num_expected:].isnan().all():
            raise InputError(
                f"The model takes {num_expected:,} features, and these graphs have {len(indices):,}."
            )
    x = raw.attributes[:, [indices[attribute.name] for attribute in expected]]
    fill, center, scale = torch.tensor([[a.fill, a.centre, a.scale] for a in expected]).reshape(-1, 3).T
    return torch.where(x.isnan(), fill, x).sub_(center).div_(scale)


def _encode_types(raw: RawGraphs, expected: tuple[tuple[str, str], ...]) -> Tensor:
    """One-hot encode the `expected` categories. An unseen category becomes all zeros."""
    indices = {tuple(name): column for column, name in enumerate(raw.type_names)}
    if missing := {column for column, _ in expected} - {column for column, _ in indices}:
        raise InputError(f"The model needs a categorical feature {min(missing)!r}, which these graphs lack.")
    x = torch.zeros(raw.num_nodes, len(expected))
    if raw.types is not None:
        present = [column for column, name in enumerate(expected) if name in indices]
        x[:, present] = raw.types[:, [indices[expected[column]] for column in present]].float()
    return x


def _compute_degrees(raw: RawGraphs) -> Tensor:
    return to_undirected_simple(raw.edge_index, raw.num_nodes)[0].bincount(minlength=raw.num_nodes)
