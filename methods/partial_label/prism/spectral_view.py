"""PRISM's spectral view: one embedding per frequency band of a graph, and attention over the bands."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from weakgraph.methods.base.method import Task
from weakgraph.methods.graph.batch import Batch
from weakgraph.methods.graph.items import invert_index
from weakgraph.methods.ops.hashing import group_by_key, hash_int64
from weakgraph.methods.partial_label.prism.eigenpairs import compute_eigenpairs


class Bands(NamedTuple):
    """Band embeddings, deduplicated because small graphs often have equal bands.

    Band p of graph i is `unique[inverse[i, p]]`, and exists if `mask[i, p]`.
    """

    unique: Tensor
    inverse: Tensor
    mask: Tensor


def _deduplicate_rows(rows: Tensor) -> tuple[Tensor, Tensor]:
    """Return the unique rows and the inverse index. Entries are compared after rounding to about 10⁻⁹."""
    columns = torch.arange(rows.shape[1], device=rows.device)
    inverse, representatives = group_by_key(
        hash_int64((rows * 2**30).round().long() + (columns << 48)).sum(1)
    )
    return rows[representatives], inverse


class SpectralView(nn.Module):
    """A sign-invariant network on the smallest Laplacian eigenpairs of each graph."""

    def __init__(self, task: Task, width: int, num_bands: int, num_harmonics: int) -> None:
        super().__init__()
        self.graphs, self.num_bands, self.num_harmonics = task.graphs, num_bands, num_harmonics
        self.rho = nn.Linear(2 * num_harmonics, width, bias=False)
        self.hidden, self.out = nn.Linear(width, width), nn.Linear(width, width)
        self.attention = nn.Sequential(
            nn.Linear(width, width, bias=False), nn.Tanh(), nn.Linear(width, 1, bias=False)
        )
        is_prepared = "magnitudes" in task.prepared
        self.eigenpairs = task.prepared if is_prepared else compute_eigenpairs(task.graphs.chunks(task.train))
        self.train_positions = None if is_prepared else invert_index(task.train)

    def _gather_eigenpairs(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """Return a row per existing band (graph size, eigenvalue, magnitudes), and the band mask."""
        eigenpairs, index = self.eigenpairs, batch.items
        if self.train_positions is not None and self.training:
            index = self.train_positions[index]
        elif self.train_positions is not None:
            eigenpairs = batch.x.constant(self, lambda: compute_eigenpairs(self.graphs.chunks(batch.items)))
            index = torch.arange(len(batch))
        index = index.to(eigenpairs["ptr"].device)
        start = eigenpairs["ptr"][index]
        sizes = (eigenpairs["ptr"][index + 1] - start)[:, None]
        position = torch.arange(max(int(sizes.max()), self.num_bands), device=start.device)
        node_mask = position < sizes
        magnitudes = (
            eigenpairs["magnitudes"][(start[:, None] + position) * node_mask, : self.num_bands]
            * node_mask[..., None]
        )
        values = eigenpairs["values"][index, : self.num_bands]
        rows = torch.cat(
            [sizes.expand_as(values)[..., None].to(values.dtype), values[..., None], magnitudes.mT], 2
        )
        band_mask = node_mask[:, : self.num_bands]
        return rows[band_mask].to(batch.items.device), band_mask.to(batch.items.device)

    def embed_bands(self, batch: Batch) -> Bands:
        """Return z^p = Σ_v MLP(±u_pv · ρ(λ_p)), averaged over the sign.

        With a = W₁ρ(λ_p), a hidden unit averaged over the sign is ReLU(b) + ½ ReLU(|u_v| |a| − |b|). Its sum
        over the nodes is read from cumulative sums of the sorted |u_v|, so no per-node product is needed.
        """
        rows, band_mask = self._gather_eigenpairs(batch)
        rows, inverse = _deduplicate_rows(rows)
        sizes, values, magnitudes = rows[:, :1], rows[:, 1:2], rows[:, 2:]
        angles = values * torch.arange(1, self.num_harmonics + 1, device=rows.device)
        slope = F.linear(
            torch.cat([angles.sin(), angles.cos()], 1), self.hidden.weight @ self.rho.weight
        ).abs()
        bias = self.hidden.bias
        with torch.no_grad():
            active_counts = torch.searchsorted(-magnitudes, -bias.abs() / slope.clamp(min=1e-30))
            half_sum = F.pad(magnitudes.cumsum(1) / 2, (1, 0)).gather(1, active_counts)
        hidden = (
            (slope * half_sum)
            .addcmul_(active_counts.to(slope.dtype), bias.abs() / -2)
            .addr_(sizes[:, 0], bias.relu())
        )
        z = F.linear(hidden, self.out.weight).addr_(sizes[:, 0], self.out.bias)
        return Bands(z, inverse.new_zeros(band_mask.shape).masked_scatter_(band_mask, inverse), band_mask)

    def pool_bands(self, bands: Bands) -> Tensor:
        """Return z = Σ_p α_p z^p, with α the softmax of aᵀ tanh(W z^p)."""
        scores = self.attention(bands.unique)[bands.inverse, 0].masked_fill(~bands.mask, -torch.inf)
        return F.embedding_bag(bands.inverse, bands.unique, mode="sum", per_sample_weights=scores.softmax(1))
