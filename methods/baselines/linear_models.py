"""L2-regularized linear classifiers on sparse vectors."""

import torch
from torch import Tensor

from weakgraph.methods.ops.csr import CSRMatrix
from weakgraph.methods.ops.losses import candidate_loss

MAX_LBFGS_ITERATIONS = 500
MAX_SVM_ITERATIONS = 10_000
ABSENT_CLASS_LOGIT = -100.0
"""The SVM's score for a class without training items."""


def fit_linear_model(x: CSRMatrix, candidates: Tensor, c: float) -> tuple[Tensor, Tensor]:
    """Fit an SVM if the labels are exact and have several classes, and otherwise a logistic regression.

    Args:
        x: The training vectors, `[num_train, num_features]`.
        candidates: Their 0/1 candidate sets, `[num_train, num_classes]`.
        c: The weight of the summed loss against the penalty, which is half the squared norm of the results.

    Returns:
        The weight, `[num_features, num_classes]`, and the bias, `[num_classes]`.
    """
    is_exact = (candidates.sum(1) == 1).all() and candidates.any(0).sum() > 1
    return (_fit_svm if is_exact else _fit_logistic_regression)(x, candidates, c)


def _fit_svm(x: CSRMatrix, candidates: Tensor, c: float) -> tuple[Tensor, Tensor]:
    # Imported here, since every worker imports this module and scikit-learn takes a second to load.
    from scipy.sparse import csr_array
    from sklearn.svm import LinearSVC

    assert x.weight is not None
    arrays = (tensor.cpu().numpy() for tensor in (x.weight, x.col.int(), x.ptr.int()))
    svm = LinearSVC(C=c, dual=False, max_iter=MAX_SVM_ITERATIONS).fit(
        csr_array(tuple(arrays), x.shape), candidates.argmax(1).cpu().numpy()
    )
    fitted_weight, fitted_bias = candidates.new_tensor(svm.coef_), candidates.new_tensor(svm.intercept_)
    if len(svm.classes_) == 2:
        fitted_weight, fitted_bias = (torch.cat([-half, half]) for half in (fitted_weight, fitted_bias))
    is_present = candidates.any(0)
    weight = candidates.new_zeros(x.shape[1], len(is_present))
    bias = candidates.new_full(is_present.shape, ABSENT_CLASS_LOGIT)
    weight[:, is_present], bias[is_present] = fitted_weight.T, fitted_bias
    return weight, bias


def _fit_logistic_regression(x: CSRMatrix, candidates: Tensor, c: float) -> tuple[Tensor, Tensor]:
    weight = candidates.new_zeros(x.shape[1], candidates.shape[1], requires_grad=True)
    bias = candidates.new_zeros(candidates.shape[1], requires_grad=True)
    optimizer = torch.optim.LBFGS(
        [weight, bias], max_iter=MAX_LBFGS_ITERATIONS, history_size=10, line_search_fn="strong_wolfe"
    )

    def compute_loss() -> Tensor:
        optimizer.zero_grad()
        penalty = (weight.square().sum() + bias.square().sum()) / (2 * c * len(candidates))
        loss = candidate_loss(x @ weight + bias, candidates) + penalty
        loss.backward()
        return loss.detach()

    optimizer.step(compute_loss)
    return weight.detach(), bias.detach()
