"""The smallest Laplacian eigenpairs of every item's graph."""

from collections.abc import Iterable

import torch
from torch import Tensor

from weakgraph.methods.graph.batch import Batch, BatchView
from weakgraph.methods.graph.items import Items
from weakgraph.methods.graph.subgraphs import SubgraphItems
from weakgraph.methods.ops.csr import counts_to_ptr

MAX_BANDS = 16
MAX_PREPARED_NODES = 2_000_000
"""Above this total node count nothing is precomputed, and a trial solves only the graphs that it reads."""
_MAX_DENSE_NODES = 1024
_MAX_DENSE_ENTRIES = 2**21
_MAX_CHUNK_NODES = 200_000


def _solve_dense(graphs: Batch, size: int) -> tuple[Tensor, Tensor]:
    from scipy.linalg import eigh

    row, col = graphs.adjacency.row.cpu(), graphs.adjacency.col.cpu()
    adjacency = torch.zeros(len(graphs), size, size, dtype=torch.float64)
    adjacency[row // size, row % size, col % size] = adjacency[row // size, col % size, row % size] = 1
    adjacency.diagonal(dim1=1, dim2=2).zero_()
    scale = adjacency.sum(2, keepdim=True).clamp_(min=1).rsqrt_()
    laplacians = adjacency.mul_(-scale).mul_(scale.mT)
    laplacians.diagonal(dim1=1, dim2=2).fill_(1)
    # A partial decomposition is faster only if MAX_BANDS is a small fraction of the spectrum.
    if size <= 6 * MAX_BANDS:
        values, vectors = torch.linalg.eigh(laplacians)
        return values[:, :MAX_BANDS], vectors[..., :MAX_BANDS]
    pairs = [
        eigh(matrix, subset_by_index=(0, MAX_BANDS - 1), check_finite=False) for matrix in laplacians.numpy()
    ]
    values, vectors = (torch.stack(list(map(torch.from_numpy, part))) for part in zip(*pairs, strict=True))
    return values, vectors


def _solve_sparse(graph: Batch, size: int) -> tuple[Tensor, Tensor]:
    from scipy import sparse
    from scipy.sparse.linalg import eigsh

    row, col = graph.adjacency.row.cpu().numpy(), graph.adjacency.col.cpu().numpy()
    adjacency = sparse.csr_array((row != col, (row, col)), shape=(size, size))
    adjacency = (adjacency + adjacency.T).astype(float)
    scale = sparse.diags_array(adjacency.sum(1).clip(min=1) ** -0.5)
    values, vectors = eigsh(sparse.eye_array(size) - scale @ adjacency @ scale, MAX_BANDS, sigma=-1e-3, rng=0)
    order = values.argsort()
    return torch.from_numpy(values[order])[None], torch.from_numpy(vectors[:, order])[None]


def _solve_batch(batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
    """Return the eigenvalues, magnitudes and graph sizes. Graphs of equal size are solved together."""
    values, magnitudes = torch.zeros(len(batch), MAX_BANDS), torch.zeros(batch.num_nodes, MAX_BANDS)
    for size in batch.sizes.unique().tolist():
        solve, chunk_size = (
            (_solve_dense, _MAX_DENSE_ENTRIES // size**2) if size <= _MAX_DENSE_NODES else (_solve_sparse, 1)
        )
        for graph_index in (batch.sizes == size).nonzero()[:, 0].split(chunk_size):
            graphs, num_bands = BatchView.from_parent(batch, graph_index, graph_index), min(size, MAX_BANDS)
            chunk_values, vectors = (part.to(values.dtype) for part in solve(graphs, size))
            values[graph_index.cpu(), :num_bands] = chunk_values
            magnitudes[graphs.node_index.cpu(), :num_bands] = (
                vectors.abs().sort(1, descending=True).values.flatten(0, 1)
            )
    return values, magnitudes, batch.sizes.cpu()


def compute_eigenpairs(batches: Iterable[Batch]) -> dict[str, Tensor]:
    """Compute the smallest eigenpairs of I − D^-½ A D^-½, with A symmetrized and without self-loops.

    Returns:
        `values`, of shape `[num_graphs, MAX_BANDS]`; `magnitudes`, of shape `[num_nodes, MAX_BANDS]`; and
        `ptr`. Rows ptr[i] to ptr[i + 1] of `magnitudes` are the absolute entries of graph i's eigenvectors
        in descending order, which is all that a sign-invariant, pooled network can use. Bands beyond a
        graph's node count are zero.
    """
    values, magnitudes, sizes = map(torch.cat, zip(*map(_solve_batch, batches), strict=True))
    return {"values": values, "magnitudes": magnitudes, "ptr": counts_to_ptr(sizes)}


def prepare_eigenpairs(graphs: Items) -> dict[str, Tensor]:
    """Return the eigenpairs of every item, or an empty dict above `MAX_PREPARED_NODES` nodes in total."""
    num_nodes = graphs.x.shape[0]
    if isinstance(graphs, SubgraphItems):
        # The number of two-step walks from a node is an upper bound on the size of its subgraph.
        adjacency = graphs.self_loop_adjacency
        walk_counts = counts_to_ptr(adjacency.counts[adjacency.col])[adjacency.ptr].diff()
        num_nodes = int(walk_counts.clamp(max=graphs.max_nodes or num_nodes).sum())
    if num_nodes > MAX_PREPARED_NODES:
        return {}
    return compute_eigenpairs(
        graphs.chunks(torch.arange(len(graphs), device=graphs.device), _MAX_CHUNK_NODES)
    )
