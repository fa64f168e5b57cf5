from dataclasses import replace

import pytest
import torch
from sklearn.svm import LinearSVC
from torch_geometric.data import Batch

from references.encoders import candidate_loss
from references.graph_baselines import compute_wl_vectors
from tests.support.method_cases import create_case, create_graph_case
from weakgraph.bench.conformance.fixtures import MethodUnderTest
from weakgraph.bench.data.items import build_items
from weakgraph.bench.prediction.model import Model
from weakgraph.bench.training.loop import Predictor
from weakgraph.methods.standalone import make_method

TRAIN = torch.arange(2, 11)


def create_labeled_case(num_labels=2, num_attributes=2, directed=False):
    data = create_graph_case(num_attributes, directed).data
    for graph in data:
        labels = (
            torch.eye(num_labels)[torch.randint(num_labels, (len(graph.x),))]
            if num_labels
            else graph.x[:, :0]
        )
        graph.x = torch.cat([graph.x, labels], 1)
    return create_case(data)


def predict_all(method, graphs):
    return Predictor(method, method.batches(graphs), torch.arange(len(graphs)))()


@pytest.mark.parametrize("params", [{}, {"rounds": 0}, {"rounds": 7, "c": 0.5}, {"attributes": False}])
@pytest.mark.parametrize("features", [(2, 2), (3, 0), (0, 2), (2, 1, True)])
def test_wl_kernel_matches_reference_svm(features, params):
    case, labels = create_labeled_case(*features), TRAIN % 3
    method = make_method("wl-kernel", case.graphs, TRAIN, torch.eye(3)[labels], **params)
    vectors = compute_wl_vectors(Batch.from_data_list(case.data), TRAIN, method.params)
    svm = LinearSVC(C=method.params.c, dual=False, tol=1e-8).fit(vectors[TRAIN.numpy()], labels)
    expected = torch.from_numpy(svm.decision_function(vectors))
    torch.testing.assert_close(predict_all(method, case.graphs), expected, atol=1e-2, rtol=0)


def test_wl_kernel_minimizes_the_candidate_loss():
    case, candidates = create_labeled_case(), torch.eye(3)[TRAIN % 3]
    candidates[::2, 0] = 1
    method = make_method("wl-kernel", case.graphs, TRAIN, candidates, c=3)
    x = torch.from_numpy(compute_wl_vectors(Batch.from_data_list(case.data), TRAIN, method.params).toarray())
    x = torch.cat([x, torch.ones(12, 1)], 1)
    logits = predict_all(method, case.graphs).requires_grad_()
    (gradient,) = torch.autograd.grad(len(TRAIN) * candidate_loss(logits[TRAIN], candidates), logits)
    # At a stationary point, W = −C Xᵀ ∂loss/∂logits.
    torch.testing.assert_close(logits, x @ (-3 * x.T @ gradient), atol=1e-2, rtol=0)


@pytest.mark.parametrize("classes", [[2], [1, 3], [0, 2, 3]])
def test_wl_kernel_fits_labels_with_absent_classes(classes):
    case, labels = create_labeled_case(), torch.tensor(classes)[TRAIN % len(classes)]
    method = make_method("wl-kernel", case.graphs, TRAIN, torch.eye(4)[labels], c=100)
    predictions = predict_all(method, case.graphs).argmax(1)
    assert torch.equal(predictions[TRAIN], labels)
    assert set(predictions.tolist()) == set(classes)


def test_wl_kernel_predicts_a_graph_independently_of_its_dataset():
    case = create_labeled_case()
    # Alone, this graph has only binary columns.
    case.data[11].x[:, :2] = 1
    case = create_case(case.data)
    method = make_method("wl-kernel", case.graphs, TRAIN, torch.eye(3)[TRAIN % 3])
    expected = predict_all(method, case.graphs)
    for index in (0, 5, 11):
        torch.testing.assert_close(
            predict_all(method, create_case([case.data[index]]).graphs)[0], expected[index]
        )


def test_wl_kernel_saved_model_keeps_its_label_columns():
    torch.set_default_dtype(torch.float32)
    trial = MethodUnderTest("wl-kernel", "graph").default_trial
    result, dataset = trial.train(), trial.inputs.dataset
    binary_dataset = replace(dataset, x=(dataset.x > 0).to(dataset.x.dtype))
    actual = Model.from_training_result(trial.spec, trial.inputs, result).compute_logits(binary_dataset)
    torch.testing.assert_close(actual, predict_all(result.method, build_items(binary_dataset, None, "cpu")))
