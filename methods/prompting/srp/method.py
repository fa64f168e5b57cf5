"""The SRP method."""

from typing import Literal

import torch
from pydantic import Field
from torch import Tensor, nn

from weakgraph.methods.base.adapter import Adapter, AdapterParams, DegreeGate
from weakgraph.methods.base.method import METHODS, Task
from weakgraph.methods.encoders.base import Encoder
from weakgraph.methods.encoders.hooks import Prompt
from weakgraph.methods.graph.batch import Batch
from weakgraph.methods.graph.items import Items
from weakgraph.methods.ops.layers import create_glorot_normal
from weakgraph.methods.ops.lazy_features import LowRank, Rows
from weakgraph.methods.ops.snapshots import WeightSnapshot, compute_cached
from weakgraph.methods.prompting.srp.bases import (
    MAX_FEATURES,
    MAX_NULL_DIRECTIONS,
    compute_spectral_bases,
    get_null_dimension,
)
from weakgraph.methods.specs import Outline


class SRPParams(AdapterParams):
    bottleneck: int = Field(32, ge=1, description="Rank r of each layer's prompt.")
    pca_dim: int = Field(16, ge=1, le=MAX_NULL_DIRECTIONS, description="Number of null-space directions m.")
    temperature: float = Field(10.0, gt=0, description="Sharpness γ of the mask.")
    ablation: Literal["none", "NM", "NS", "NR", "Bi"] = Field(
        "none", description="NM: no null space. NS: no spectral channel. NR: no reversal. Bi: both ends."
    )
    directions: Literal["soft", "hard", "weak", "strong", "random"] = Field(
        "soft", description="The mask: learned (`soft`, or `hard` with straight-through gradients), or fixed."
    )


class SpectralMask(nn.Module):
    """The spectral mask μ, `[rank, 1]`: near 1 on the singular directions that the prompt uses."""

    s: Tensor
    fixed: Tensor

    def __init__(self, s: Tensor, params: SRPParams) -> None:
        super().__init__()
        self.params = params
        self.register_buffer("s", s)
        self.t = None
        if params.ablation in ("NS", "NR"):
            self.register_buffer("fixed", torch.ones_like(s))
        elif params.directions in ("soft", "hard"):
            self.t = nn.Parameter(torch.tensor([0.3, 0.7] if params.ablation == "Bi" else [0.5]))
        else:
            weak = (s < torch.tensor(0.5).sigmoid() * s[0]).to(s.dtype)
            masks = {"weak": weak, "strong": weak.flip(0), "random": weak[torch.randperm(len(s))]}
            self.register_buffer("fixed", masks[params.directions])

    def forward(self) -> Tensor:
        if self.t is None:
            return self.fixed[:, None]
        scaled = self.params.temperature * self.s
        # [num_directions, num_thresholds]
        mu = torch.addcmul(-scaled[:, None], self.t.sigmoid(), scaled[0]).sigmoid()
        if self.params.ablation == "Bi":
            mu = (mu[:, :1] + (1 - mu[:, 1:])).clamp(max=1)
        return mu + ((mu > 0.5).to(mu.dtype) - mu).detach() if self.params.directions == "hard" else mu


class DualChannel(nn.Module):
    """Z = (H V ⊙ μ) A_s + (H N) A_n, for a layer whose null space has more than m dimensions."""

    basis: Tensor

    def __init__(self, s: Tensor, v: Tensor, null: Tensor, rank: int, params: SRPParams) -> None:
        super().__init__()
        has_spectral = params.ablation != "NS"
        v, null = v if has_spectral else v[:, :0], null[:, : 0 if params.ablation == "NM" else params.pca_dim]
        self.register_buffer("basis", torch.cat([v, null], 1))
        self._snapshot = WeightSnapshot([self.basis])
        self.mask = SpectralMask(s if has_spectral else s[:0], params)
        self.a_s, self.a_n = create_glorot_normal(v.shape[1], rank), create_glorot_normal(null.shape[1], rank)

    def forward(self, h: Rows) -> tuple[Rows, Tensor]:
        # Most training batches are used once, so the basis is compared only from a batch's second use on.
        is_repeated = h.record_use(self)
        snapshot = self._snapshot.validate([self.basis]) if is_repeated else None
        coordinates = compute_cached(h, self, snapshot, lambda: h @ self.basis)
        return coordinates, torch.cat([self.mask() * self.a_s, self.a_n])


class SingleChannel(nn.Module):
    """Z = (H − (H V ⊙ (1 − μ)) Vᵀ) P, for every other layer."""

    v: Tensor

    def __init__(self, s: Tensor, v: Tensor, rank: int, params: SRPParams) -> None:
        super().__init__()
        self.register_buffer("v", v)
        self.mask, self.p = SpectralMask(s, params), create_glorot_normal(len(v), rank)

    def forward(self, h: Rows) -> tuple[Rows, Tensor]:
        return h, torch.addmm(self.p, self.v, (self.mask() - 1) * (self.v.T @ self.p))


class SpectralPrompt(Prompt):
    """p = Z Q + b, on every layer."""

    is_local = True

    def __init__(self, encoder: Encoder, bases: dict[str, Tensor], params: SRPParams) -> None:
        super().__init__()
        width = encoder.shape.width
        rank = min(params.bottleneck, width)
        self.channels, self.q, self.b = nn.ModuleList(), nn.ParameterList(), nn.ParameterList()
        for layer in range(len(encoder.layers)):
            s, v = bases[f"s{layer}"], bases[f"v{layer}"]
            is_dual = len(v) > len(s) + params.pca_dim
            self.channels.append(
                DualChannel(s, v, bases["null"], rank, params)
                if is_dual
                else SingleChannel(s, v, rank, params)
            )
            self.q.append(create_glorot_normal(rank, width))
            self.b.append(torch.zeros(width))
        self.gates = nn.ModuleList(DegreeGate() for _ in encoder.layers if encoder.normalizes_output)

    def output(self, layer: int, h: Rows, batch: Batch) -> LowRank:
        rows, down = self.channels[layer](h)
        prompt = LowRank(rows, (down, self.q[layer]), self.b[layer])
        return self.gates[layer](prompt, batch) if self.gates else prompt


@METHODS.register("srp")
class SRP(Adapter):
    """SRP: "Spectral Reversal: Counteracting Singular Value Bias for Graph Prompting" (NeurIPS 2026).

    Each frozen layer has a low-rank branch, p = Z Q + b, whose input Z is mostly the directions that the
    layer's weight attenuates or maps to zero. Let V be the weight's right singular vectors and s its singular
    values. The learned mask μ = σ(γ (σ(t) max(s) − s)) selects the small ones. If the weight's null space has
    more than m dimensions, Z = (H V ⊙ μ) A_s + (H N) A_n, where N is the features' top m principal directions
    in that space. Otherwise Z = (H − (H V ⊙ (1 − μ)) Vᵀ) P.

    Departures: the normalized, gated prompt on GIN follows the authors' code, and is also used on GraphGPS.
    The paper does not specify how many directions its fixed masks select; here they select as many as the
    initial threshold does.
    """

    Params = SRPParams

    def __init__(self, task: Task, params: SRPParams) -> None:
        super().__init__(task, params)
        self.prompt = SpectralPrompt(self.encoder, task.prepared, params)

    def get_spectra(self) -> list[tuple[Tensor, Tensor]]:
        """Return each layer's singular values, in descending order, and the mask over them."""
        masks = [module for module in self.modules() if isinstance(module, SpectralMask)]
        return [(mask.s, mask().detach()[:, 0]) for mask in masks]

    @classmethod
    def prepare(cls, graphs: Items, encoder: Encoder | None) -> dict[str, Tensor]:
        assert encoder is not None
        return compute_spectral_bases(graphs, encoder)

    @classmethod
    def refusal(cls, outline: Outline, params: SRPParams) -> str | None:  # type: ignore[override]
        if outline.features > MAX_FEATURES:
            return f"it supports at most {MAX_FEATURES:,} features, and the dataset has {outline.features:,}"
        return super().refusal(outline, params)

    @classmethod
    def unused(cls, outline: Outline, params: SRPParams) -> set[str]:  # type: ignore[override]
        assert outline.encoder is not None
        unused = super().unused(outline, params)
        if get_null_dimension(outline.encoder) < 2 or params.ablation == "NM":
            unused.add("pca_dim")
        if params.ablation in ("NS", "NR") or params.directions not in ("soft", "hard"):
            unused.add("temperature")
        return unused
