"""Inputs and assertions shared by the tests of the prompt methods."""

import torch
from torch_geometric.data import Data

from references import graphlora, prompts
from tests.support.method_cases import (
    assert_same_loss,
    build_test_method,
    create_random_encoder,
    perturb_parameters,
)

ITEMS = torch.tensor([7, 0, 3, 1, 11, 5])


REFERENCES = {
    "gpf": prompts.GPF,
    "gpf-plus": prompts.GPFPlus,
    "edgeprompt": prompts.EdgePrompt,
    "edgeprompt-plus": prompts.EdgePromptPlus,
    "graphlora": graphlora.GraphLoRA,
    "all-in-one": prompts.AllInOne,
}


def to_full_graph(case):
    x, adjacency = case.graphs.select_features(torch.arange(len(case.graphs))).dense(), case.graphs.adjacency
    return Data(x=x, edge_index=torch.stack([adjacency.col, adjacency.row]), seed_index=ITEMS)


def assert_matches_reference(case, name, architecture, batch_norm_drifts=False):
    method, task = build_test_method(
        name, case, create_random_encoder(case, architecture).freeze(batch_norm_drifts)
    )
    perturb_parameters(method.prompt).train()
    reference = REFERENCES[name](method.train()).train(batch_norm_drifts)
    batch, data = case.batches(ITEMS)
    candidates = task.candidates[ITEMS]
    if name == "all-in-one":
        method.head.requires_grad_(False)
        method.after_epoch(method.params.turn)
    assert_same_loss(
        method.loss(batch, ITEMS, candidates), method, reference.loss(data, candidates), reference
    )
    for _ in range(2):  # The second prediction uses the batch's cache with a changed prompt.
        perturb_parameters(method.prompt)
        torch.testing.assert_close(method.eval().predict(batch), reference.eval()(data))
