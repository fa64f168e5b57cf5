"""A plugin with an unmodified PyG model, and with methods that own their training."""

import torch
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import SGDClassifier
from torch_geometric.nn import GCN, GIN, global_mean_pool

from weakgraph.methods import METHODS, Method, candidate_loss, register_model


@register_model("stock-gcn", space={"hidden_channels": [8, 16]})
def build_gcn(in_channels: int, out_channels: int, hidden_channels: int = 16):
    return GCN(in_channels, hidden_channels, 2, out_channels, dropout=0.2)


class GraphClassifier(torch.nn.Module):
    def __init__(self, out_channels):
        super().__init__()
        self.encoder, self.head = GIN(-1, 16, 1), torch.nn.Linear(16, out_channels)

    def forward(self, data):
        data.x = self.encoder(data.x, data.edge_index)
        return self.head(global_mean_pool(data.x, data.batch)).squeeze()


@register_model("stock-gin")
def build_gin(out_channels):
    return GraphClassifier(out_channels)


def pool_features(batch):
    data = batch.to_pyg()
    return global_mean_pool(data.x, data.batch)


@METHODS.register("sgd")
class Estimator(Method):
    """Fits an estimator that samples from NumPy's global generator."""

    def __init__(self, task, params):
        super().__init__(task, params)
        self.estimator = self.create_estimator()

    def create_estimator(self):
        return SGDClassifier(loss="log_loss", alpha=0.1)

    def fit(self, task):
        rows, labels = task.candidates.nonzero(as_tuple=True)
        self.estimator.fit(pool_features(task.graphs.batch(task.train))[rows].double(), labels)
        yield

    def predict(self, batch):
        return torch.tensor(self.estimator.predict_proba(pool_features(batch).double()) + 1e-9).log().float()


@METHODS.register("forest")
class Forest(Estimator):
    def create_estimator(self):
        return RandomForestClassifier(20)


@METHODS.register("two-stage")
class TwoStage(Method):
    """Solves a linear model with L-BFGS, and then fine-tunes it in the default loop."""

    def __init__(self, task, params):
        super().__init__(task, params)
        self.linear = torch.nn.Linear(task.graphs.features, task.classes)

    def fit(self, task):
        x = pool_features(task.graphs.batch(task.train))
        self.mean = x.mean(0)
        optimizer = torch.optim.LBFGS(self.parameters(), max_iter=5, line_search_fn="strong_wolfe")

        def compute_loss():
            optimizer.zero_grad()
            loss = candidate_loss(self.linear(x - self.mean), task.candidates)
            loss.backward()
            return loss

        yield optimizer.step(compute_loss)
        yield from super().fit(task)

    def loss(self, batch, rows, candidates):
        return candidate_loss(self.predict(batch), candidates)

    def predict(self, batch):
        return self.linear(pool_features(batch) - self.mean)
