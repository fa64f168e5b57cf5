import torch

from weakgraph.methods.partial_label.prism import relations


def test_build_knn_graph_bounds_block_size():
    embeddings, blocks = torch.randn(3000, 4), []
    similarity = relations.create_cosine_similarity(embeddings)
    adjacency = relations.build_knn_graph(
        [(lambda block: blocks.append(block) or similarity(block), 1)], torch.ones(3000, 2)
    )
    assert max(block.stop - block.start for block in blocks) * 3000 <= relations.MAX_BLOCK_PAIRS
    assert torch.equal(adjacency.col, similarity(slice(None)).fill_diagonal_(-1).argmax(1))
