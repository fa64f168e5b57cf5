import pytest
import torch

from references import prompts
from tests.methods.prompting.support import ITEMS, to_full_graph
from tests.support.method_cases import (
    assert_same_loss,
    build_test_method,
    create_random_encoder,
)
from weakgraph.methods.graph.subgraphs import SeedNodeItems
from weakgraph.methods.prompting.gppt.kmeans import fit_kmeans, initialize_centroids


@pytest.mark.parametrize("readout", ["node", "subgraph"])
def test_gppt_matches_reference(case, readout):
    method, task = build_test_method(
        "gppt", case, create_random_encoder(case, "gcn", 2).freeze(), readout=readout, orthogonality=0.1
    )
    reference, graphs = prompts.GPPT(method), method.batches(case.graphs)
    data, train_data = case.batches(ITEMS)[1], case.batches(task.train)[1]
    if isinstance(graphs, SeedNodeItems):
        data, train_data = to_full_graph(case), to_full_graph(case).update({"seed_index": task.train})
    z = reference.embed(train_data)
    means = prompts.compute_class_means(
        z, task.candidates[train_data.batch] if method.is_graph_task else task.candidates
    )
    torch.testing.assert_close(method.task_tokens.detach(), means.expand(4, -1, -1))
    nearest = torch.cdist(z, method.structure_tokens).argmin(1)
    torch.testing.assert_close(
        method.structure_tokens, torch.stack([z[nearest == m].mean(0) for m in range(4)])
    )

    method.task_tokens.data.normal_()
    batch, candidates = graphs.batch(ITEMS), task.candidates[ITEMS]
    assert_same_loss(
        method.train().loss(batch, ITEMS, candidates), method, reference.loss(data, candidates), reference
    )
    logits = method.eval().predict(batch)
    torch.testing.assert_close(logits.exp().long() if method.is_graph_task else logits, reference(data))


def test_fit_kmeans_handles_fewer_distinct_points_than_clusters():
    points = torch.tensor([[0.0], [1.0], [1.0]])
    assert set(fit_kmeans(points, initialize_centroids(points, 4)).flatten().tolist()) == {0, 1}
