"""SRP's bases: the SVD of each layer's weight, and principal directions in the first layer's null space."""

from functools import cache

import torch
from torch import Tensor

from weakgraph.methods.encoders.base import Encoder, build_encoder
from weakgraph.methods.graph.items import Items
from weakgraph.methods.ops.linalg import canonicalize_signs
from weakgraph.methods.specs import EncoderShape

MAX_NULL_DIRECTIONS = 128
MAX_FEATURES = 16_384
"""Bounds the memory of the features' dense covariance matrix."""


@cache
def get_null_dimension(shape: EncoderShape) -> int:
    """Return the dimension of the first layer's null space. Later layers are square and have none."""
    with torch.random.fork_rng(devices=[]):
        out_channels, in_channels = build_encoder(shape).layers[0].input_weight.shape
    return max(in_channels - out_channels, 0)


def _compute_scatter_matrix(graphs: Items) -> Tensor:
    num_nodes = graphs.x.shape[0]
    moment = torch.zeros(graphs.features, graphs.features, dtype=torch.float64, device=graphs.device)
    total = moment.new_zeros(graphs.features)
    for block in torch.arange(num_nodes, device=graphs.device).split(4096):
        x = graphs.select_features(block).dense().double()
        moment.addmm_(x.T, x)
        total += x.sum(0)
    return moment.addr_(total, total, alpha=-1 / num_nodes).cpu()


def _compute_null_basis(graphs: Items, v: Tensor) -> Tensor:
    """Return the top principal directions of the centered X − X V Vᵀ, at most as many as its rank."""
    from scipy.linalg import eigh

    covariance = _compute_scatter_matrix(graphs)
    min_variance = 1e-10 * covariance.trace()
    covariance -= v @ (v.T @ covariance)
    covariance -= (covariance @ v) @ v.T
    num_features = len(v)
    num_directions = min(MAX_NULL_DIRECTIONS, num_features - v.shape[1])
    variances, directions = eigh(
        covariance.numpy(), subset_by_index=(num_features - num_directions, num_features - 1)
    )
    return torch.from_numpy(directions)[:, torch.from_numpy(variances) > min_variance].flip(1)


def compute_spectral_bases(graphs: Items, encoder: Encoder) -> dict[str, Tensor]:
    """Compute the bases that SRP's prompts project onto.

    Returns:
        `s0`, `s1`, ...: each layer's singular values in descending order, `[rank]`.
        `v0`, `v1`, ...: its right singular vectors, `[in_channels, rank]`.
        `null`: the null-space directions, `[num_features, num_directions]`, if the first layer has any.
    """
    bases = {}
    for index, layer in enumerate(encoder.layers):
        _, s, vt = torch.linalg.svd(layer.input_weight.detach().cpu().double(), full_matrices=False)
        bases[f"s{index}"], bases[f"v{index}"] = s, vt.T
    if get_null_dimension(encoder.shape):
        bases["null"] = _compute_null_basis(graphs, bases["v0"])
    dtype = torch.get_default_dtype()
    return {name: canonicalize_signs(basis).to(dtype).contiguous() for name, basis in bases.items()}
