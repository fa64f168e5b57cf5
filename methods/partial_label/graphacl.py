"""The `graphacl` method."""

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional as F

from weakgraph.methods.base.method import METHODS, Task
from weakgraph.methods.base.network import Fraction, NetworkMethod, create_frozen_copy, update_ema_parameters
from weakgraph.methods.graph.augmentations import sample_view
from weakgraph.methods.graph.batch import Batch
from weakgraph.methods.ops.layers import BatchNorm
from weakgraph.methods.ops.losses import normalise
from weakgraph.methods.partial_label.contrastive import ContrastiveParams, info_nce_loss

PREDICTOR_WIDTH = 64
UNIFORMITY_TEMPERATURE = 0.2


class GraphACLParams(ContrastiveParams):
    width: int = Field(128, ge=2, description="Width of the hidden layers and the head.")
    contrast_weight: float = Field(0.5, ge=0, description="Weight of the contrastive loss.")
    temperature: float = Field(0.12, gt=0, description="Temperature of the contrastive loss.")
    negatives: int = Field(512, ge=2, description="Number of learned negatives in the bank.")
    target_momentum: Fraction = Field(
        0.99, description="Decay of the target network's moving average, per step."
    )


def uniformity_loss(vectors: Tensor) -> Tensor:
    """Return R(v) = mean_a log Σ_{b≠a} exp((v_a · v_b − 1) / 0.2), over the normalized rows."""
    normalized = F.normalize(vectors)
    similarity = (normalized / UNIFORMITY_TEMPERATURE @ normalized.T).fill_diagonal_(-torch.inf)
    return similarity.logsumexp(1).mean() - 1 / UNIFORMITY_TEMPERATURE


@METHODS.register("graphacl")
class GraphACL(NetworkMethod):
    """An adaptation of GraphACL: Luo et al., "Self-supervised Graph-level Representation Learning with
    Adversarial Contrastive Learning" (ACM TKDD 2023).

    The network predicts a momentum target network's embedding of another view, under an InfoNCE loss. The
    negatives are a learned bank, trained to maximize that loss and regularized to stay diverse.

    Departures: GraphACL uses no labels, and how PRISM's paper applied it to candidate sets is unknown. Here
    its loss is added to the uniform cross-entropy, on the shared network, with one learning rate for the
    network and the bank. The diffusion view is omitted: it costs a matrix inverse per graph and, at the
    published density, makes any connected graph of up to 64 nodes complete.
    """

    Params = GraphACLParams

    def __init__(self, task: Task, params: GraphACLParams) -> None:
        super().__init__(task, params)
        self.target = create_frozen_copy(self.network)
        self.predictor = nn.Sequential(
            nn.Linear(params.width, PREDICTOR_WIDTH),
            BatchNorm(PREDICTOR_WIDTH),
            nn.ReLU(),
            nn.Linear(PREDICTOR_WIDTH, params.width),
        )
        self.bank = nn.Parameter(nn.init.xavier_uniform_(torch.empty(params.width, params.negatives)))

    def loss(self, batch: Batch, rows: Tensor, candidates: Tensor) -> Tensor:
        view = self.augment_batch(batch)
        embeddings = [self.network.embed(graphs) for graphs in (batch, view)]
        predictions = F.normalize(torch.cat([self.predictor(embedding) for embedding in embeddings]))
        targets = F.normalize(torch.cat([self.target.embed(graphs) for graphs in (view, batch)]))
        # Gradient reversal: the bank maximizes the loss that the network minimizes.
        negatives = 2 * self.bank.detach() - self.bank
        info_nce = info_nce_loss(predictions, targets, F.normalize(negatives, dim=0), self.params.temperature)
        contrastive_term = info_nce + uniformity_loss(self.bank.T) + uniformity_loss(self.bank)
        supervised_term = F.cross_entropy(self.network.head(embeddings[0]), normalise(candidates))
        return supervised_term + self.params.contrast_weight * contrastive_term

    def augment_batch(self, batch: Batch) -> Batch:
        return sample_view(batch, ["drop-edges", "mask-features"], self.params.augmentation)

    def after_step(self, batch: Batch, rows: Tensor, candidates: Tensor) -> None:
        update_ema_parameters(self.target, self.network, self.params.target_momentum)
