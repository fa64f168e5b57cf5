import pandas as pd
import pytest
import torch
from torch_geometric.data import Data
from typer.testing import CliRunner

from weakgraph.bench.cli.main import app
from weakgraph.bench.diagnostics.spectrum import compute_demands, diagnose, group_directions
from weakgraph.bench.utils.errors import InputError
from weakgraph.methods.encoders.base import build_encoder
from weakgraph.methods.specs import EncoderShape


def test_compute_demands_and_group_directions_match_their_formulas():
    weight = torch.diag(torch.tensor([1.0, 2, 3, 4, 5, 0]))
    table = compute_demands(weight, torch.tensor([[3.0, 4], [0, 0], [0, 0], [0, 0], [0, 5], [9, 9]]).double())
    assert table["dpms"].tolist() == pytest.approx([1, 0, 0, 0, 25])
    gaps = group_directions(table.assign(mask=1))["gap"].tolist()
    assert gaps == pytest.approx([0.5 - 25 / 55, -16 / 55, -9 / 55, -4 / 55, 0.5 - 1 / 55])


@pytest.mark.parametrize(("feature_index", "group"), [(0, 1), (9, 5), (11, None)])
def test_diagnose_locates_the_predictive_feature(tmp_path, feature_index, group):
    """The encoder scales features 0 to 9 by decreasing factors, and maps the last two to zero."""
    torch.manual_seed(0)
    state, x = build_encoder(EncoderShape("gcn", 12, 10)).state_dict(), torch.randn(400, 12)
    state["layers.0.linear.weight"] = torch.eye(10, 12) * torch.arange(10, 0, -1)[:, None]
    torch.save(state, tmp_path / "encoder.pt")
    data = Data(x=x, edge_index=torch.randint(400, (2, 400)), y=(x[:, feature_index] > 0).long())
    sweep = {"datasets": [data], "encoders": tmp_path / "encoder.pt", "shots": 5, "seeds": 1}
    diagnosis = diagnose(sweep | {"params": {"epochs": 2}})
    assert diagnosis.num_null_directions == 2
    assert (diagnosis.null_fraction > 0.9) == (group is None)
    assert group is None or diagnosis.groups.set_index("group")["task_share"][group] > 0.9
    assert diagnosis.groups["mean_mask"].iloc[0] < 0.1 < 0.9 < diagnosis.groups["mean_mask"].iloc[-1]


def test_diagnose_command_prints_a_table_and_writes_a_plot(tmp_path):
    encoder = "{objective: random, architecture: gcn, width: 8, layers: 2}"
    arguments = ["diagnose", "digits", "--encoder", encoder, "--shots", "1", "--out", str(tmp_path)]
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert "Median DPMS" in result.output
    assert (tmp_path / "spectrum.png").read_bytes().startswith(b"\x89PNG")
    assert pd.read_csv(tmp_path / "spectrum-groups.csv")["gap"].sum() == pytest.approx(0, abs=1e-9)
    assert set(pd.read_csv(tmp_path / "spectrum-directions.csv")["layer"]) == {1, 2}


def test_diagnose_rejects_an_encoder_that_embeds_features():
    with pytest.raises(InputError, match="embeds the features"):
        diagnose({"datasets": "digits", "encoders": {"objective": "graphcl", "architecture": "gps"}})
