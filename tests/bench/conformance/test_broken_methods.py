"""Each check must be able to fail."""

import pytest
from typer.testing import CliRunner

from weakgraph import bench
from weakgraph.bench.cli.main import app
from weakgraph.bench.conformance import suite
from weakgraph.bench.conformance.fixtures import MethodUnderTest
from weakgraph.methods.ops.csr import CSRMatrix

PLUGIN = """
import random
import sys

import torch
from torch import nn

from weakgraph.methods import METHODS, Adapter

@METHODS.register("broken")
class Broken(Adapter):
{body}
"""
FAULTS = {
    "unfreezes its encoder": (
        "leaves the frozen encoder unchanged",
        """
    def __init__(self, task, params):
        super().__init__(task, params)
        self.encoder.requires_grad_(True)
        """,
    ),
    "lets batch norm drift": (
        "leaves the frozen encoder unchanged",
        """
    def __init__(self, task, params):
        super().__init__(task, params)
        self.encoder.freeze(batch_norm_drifts=True)
        """,
    ),
    "calls a prompt local that reads three hops": (
        "reads only a node and its neighbors, if its prompt sets `is_local`",
        """
    def __init__(self, task, params):
        from weakgraph.methods import LowRank, Prompt, Rows
        class Walks(Prompt):
            is_local = True
            def output(self, layer, h, batch):
                walks = batch.adjacency @ (batch.adjacency @ batch.degree[:, None])
                return LowRank(Rows(walks), (torch.ones(1, task.encoder.shape.width),))
        super().__init__(task, params)
        self.prompt = Walks()
        """,
    ),
    "shares its head between trials": (
        "is deterministic and independent of earlier trials",
        """
    heads = {}
    def __init__(self, task, params):
        super().__init__(task, params)
        self.head = self.heads.setdefault("head", self.head)
        """,
    ),
    "keeps the first task's class counts": (
        "is deterministic and independent of earlier trials",
        """
    counts = {}
    def __init__(self, task, params):
        super().__init__(task, params)
        self.register_buffer("prior", self.counts.setdefault("first", task.candidates.mean(0)).clone())
    def predict(self, batch):
        return super().predict(batch) + self.prior
        """,
    ),
    "samples from an unseeded generator": (
        "is deterministic and independent of earlier trials",
        """
    def loss(self, batch, rows, candidates):
        return random.SystemRandom().random() * super().loss(batch, rows, candidates)
        """,
    ),
    "fails on a batch of one": (
        "trains on batches of any size",
        """
    def loss(self, batch, rows, candidates):
        return super().loss(batch, rows, candidates) + 0 * self.predict(batch).var(0, correction=1).sum()
        """,
    ),
    "divides by the degree": (
        "trains on graphs with one node or no edge",
        """
    def predict(self, batch):
        return self.head(batch.readout @ (self.encoder.nodes(batch) / batch.degree[:, None]))
        """,
    ),
    "reads the harness's labels": (
        "does not depend on the true labels",
        """
    def loss(self, batch, rows, candidates):
        labels = sys._getframe(5).f_locals.get("labels", batch.items % 3)
        return nn.functional.cross_entropy(self.predict(batch), labels[: len(batch)])
        """,
    ),
    "keeps a scale outside its state": (
        "restores an earlier epoch",
        """
    scale = 1.0
    def after_epoch(self, epochs_done):
        self.scale = float(epochs_done)
    def predict(self, batch):
        return self.scale * super().predict(batch)
        """,
    ),
    "centers on the batch": (
        "predicts each item independently",
        """
    def predict(self, batch):
        logits = super().predict(batch)
        return logits - logits.mean(0)
        """,
    ),
    "saves a row per item": (
        "predicts the same once saved",
        """
    def __init__(self, task, params):
        super().__init__(task, params)
        self.register_buffer("per_item", torch.rand(len(task.graphs), task.classes))
    def predict(self, batch):
        return super().predict(batch) + self.per_item[batch.items]
        """,
    ),
    "ignores its labels": (
        "learns an easy task",
        """
    def loss(self, batch, rows, candidates):
        return self.predict(batch).square().mean()
        """,
    ),
    "returns classes instead of logits": (
        "trains and predicts",
        """
    def predict(self, batch):
        return super().predict(batch)[:, :1]
        """,
    ),
    "searches a value that it cannot take": (
        "trains at the bounds of its search space",
        """
    space = {"weight_decay": [0, 0.5]}
    def optimizer(self):
        return torch.optim.SGD(self.head.parameters(), 0.1 - self.params.weight_decay)
        """,
    ),
    "searches an unknown parameter": ("can be planned", '    space = {"lrr": [0.1]}'),
}


def write_plugin(tmp_path, body):
    (tmp_path / "broken.py").write_text(PLUGIN.format(body=body))
    return tmp_path / "broken.py"


@pytest.mark.filterwarnings("ignore:var")
@pytest.mark.parametrize("fault", FAULTS)
def test_check_detects_fault(tmp_path, monkeypatch, fault):
    title, body = FAULTS[fault]
    monkeypatch.setattr(suite, "CHECKS", [check for check in suite.CHECKS if check.__doc__.startswith(title)])
    failed = [finding for finding in bench.check(write_plugin(tmp_path, body)) if finding.status == "failed"]
    assert [finding.check.startswith(title) for finding in failed] == [True]
    # A crash in the deliberately broken code would prove nothing about the check.
    assert not any(name in failed[0].detail for name in ("NameError", "AttributeError", "TypeError"))


def test_check_reports_a_dense_only_method_in_the_sparse_check_alone(tmp_path):
    body = """
    def __init__(self, task, params):
        super().__init__(task, params)
        self.skip = nn.Linear(task.graphs.features, task.classes)
    def predict(self, batch):
        rows = self.skip(batch.x.values)
        rows = rows if batch.x.index is None else rows[batch.x.index]
        return super().predict(batch) + batch.readout @ rows
    """
    (failure,) = [
        finding for finding in bench.check(write_plugin(tmp_path, body)) if finding.status != "passed"
    ]
    assert (failure.check, failure.status) == ("trains on wide, sparse features", "failed")
    assert "must be Tensor" in failure.detail


@pytest.mark.parametrize("level", ["node", "graph"])
def test_create_toy_data_with_sparse_features_uses_csr(level):
    result = MethodUnderTest("linear-probe", level).create_trial({"epochs": 1}, sparse=True).train()
    assert isinstance(result.graphs.x, CSRMatrix)


def test_check_command_prints_advice_and_the_failing_line(tmp_path):
    body = """
    def loss(self, batch, rows, candidates):
        return super().loss(batch, rows, candidates) + 0 * self.predict(batch).squeeze().sum(1).mean()
    """
    result = CliRunner().invoke(app, ["check", str(write_plugin(tmp_path, body))])
    assert result.exit_code == 1
    assert "ok    learns an easy task" in result.output
    assert "FAIL  trains on batches of any size" in result.output
    for part in ("IndexError", "in batches of 1", "broken.py, line 14: return super()", "`squeeze()`"):
        assert part in result.output


def test_check_skips_an_unsupported_level(tmp_path):
    body = """
    @classmethod
    def refusal(cls, outline, params):
        return "it needs whole graphs" if outline.level == "node" else None
    """
    findings = bench.check(write_plugin(tmp_path, body))
    assert [(finding.check, finding.status) for finding in findings if finding.status != "passed"] == [
        ("node tasks", "skipped")
    ]
