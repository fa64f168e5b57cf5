import pytest
import torch
from torch import nn

from tests.support.method_cases import build_test_method, create_graph_case, create_random_encoder


def build_method(name):
    case = create_graph_case()
    encoder = create_random_encoder(case, "gcn").freeze() if name == "srp-prism" else None
    return build_test_method(name, case, encoder, spectral=True, substructures=True)[0]


@pytest.mark.parametrize("name", ["prism", "srp-prism"])
@pytest.mark.parametrize("is_nested", [False, True])
def test_migrate_state_dict_loads_released_keys(name, is_nested):
    module = nn.ModuleDict({"model": build_method(name)}) if is_nested else build_method(name)
    expected = {
        key: ~tensor if tensor.dtype == torch.bool else tensor + 1
        for key, tensor in module.state_dict().items()
    }
    checkpoint = {
        key.replace("disambiguator.", "").replace("has_prototype", "seen"): tensor
        for key, tensor in expected.items()
    }
    module.load_state_dict(checkpoint)
    torch.testing.assert_close(dict(module.state_dict()), expected, atol=0, rtol=0)
    assert not any("disambiguator" in key for key in checkpoint), "The caller's checkpoint was modified."
