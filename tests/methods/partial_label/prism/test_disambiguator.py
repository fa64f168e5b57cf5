import torch

from weakgraph.methods.ops.losses import candidate_loss, normalise
from weakgraph.methods.partial_label.prism.disambiguator import confidence_loss


def test_confidence_loss_generalizes_cc_and_cross_entropy():
    logits, candidates = torch.randn(3, 4), torch.tensor([[1.0, 1, 0, 0], [0, 1, 0, 0], [1, 1, 1, 1]])
    expected = candidate_loss(logits, candidates) + candidates.sum(1).log().mean()
    torch.testing.assert_close(confidence_loss([logits], normalise(candidates)), expected)
    labels = torch.tensor([2, 0, 3])
    torch.testing.assert_close(
        confidence_loss([logits], torch.eye(4)[labels]), torch.nn.functional.cross_entropy(logits, labels)
    )
