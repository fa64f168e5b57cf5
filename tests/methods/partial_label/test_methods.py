import pytest

from references import contrastive, partial
from tests.methods.partial_label.comparison import (
    assert_same_training,
    build_deterministic_method,
    share_views,
)
from tests.support.method_cases import create_graph_case

REFERENCES = {
    "cc": (partial.CC, {}),
    "uniform": (partial.Uniform, {}),
    "proden": (partial.PRODEN, {"ema": 0.6}),
    "pop": (partial.POP, {"warmup": 0.2, "threshold": 0.3, "threshold_growth": 0.2}),
    "cavl": (partial.CAVL, {"warmup": 0.1}),
    "lws": (partial.LWS, {}),
    "deer": (contrastive.DEER, {"warmup": 0.1, "ema": 0.6, "contrast_weight": 0.1, "released": True}),
    "pico": (contrastive.PiCO, {"warmup": 0.1, "queue": 10, "prototype_momentum": 0.7, "key_momentum": 0.7}),
    "graphacl": (contrastive.GraphACL, {"negatives": 16, "target_momentum": 0.7}),
}


@pytest.mark.parametrize("name", REFERENCES)
def test_method_matches_reference(name, case):
    reference_class, params = REFERENCES[name]
    method, task = build_deterministic_method(name, case, **params)
    reference = reference_class(method, task.candidates)
    if hasattr(method, "augment_batch"):
        share_views(method, reference)
    assert_same_training(method, reference, case, task)


def test_lws_trains_on_full_candidate_sets():
    case = create_graph_case()
    method, task = build_deterministic_method("lws", case, noise=1)
    assert_same_training(method, partial.LWS(method, task.candidates), case, task)
