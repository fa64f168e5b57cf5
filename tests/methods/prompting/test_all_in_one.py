import torch

from references import prompts
from tests.methods.prompting.support import ITEMS, to_full_graph
from tests.support.method_cases import (
    build_test_method,
    create_graph_case,
    create_node_case,
    create_random_encoder,
)


def test_all_in_one_inserts_tokens_into_full_graph():
    case = create_node_case()
    method, _ = build_test_method(
        "all-in-one", case, create_random_encoder(case, "gcn").freeze(), readout="node", tokens=3
    )
    reference = prompts.AllInOne(method).eval()
    prompted = reference.insert_tokens(to_full_graph(case))
    assert (prompted.edge_index[0] < 3).sum() < 3 * 40  # Some edges fall below the threshold.
    expected = method.head(reference.encoder.nodes(prompted)[3 + ITEMS])
    torch.testing.assert_close(method.eval().predict(method.batches(case.graphs).batch(ITEMS)), expected)


def test_all_in_one_alternates_head_and_token_phases():
    case = create_graph_case()
    method, task = build_test_method(
        "all-in-one", case, create_random_encoder(case, "gcn").freeze(), epochs=8, turn=2
    )
    phases = ""
    for epoch in range(1, 9):
        method.zero_grad()
        method.loss(case.graphs.batch(ITEMS), ITEMS, task.candidates[ITEMS]).backward()
        phases += "H" * (method.head.weight.grad is not None) + "T" * (method.prompt.vectors.grad is not None)
        method.after_epoch(epoch)
    assert phases == "HHTTHHTT"
