"""The keys under which trials are stored. A key hashes all that determines the trial's result."""

from collections.abc import Iterable

from weakgraph.bench.schemas.records import TrialSpec
from weakgraph.bench.training.inputs import InputsPlan
from weakgraph.bench.utils.hashing import hash_json


def compute_trial_keys(
    spec: TrialSpec,
    inputs: InputsPlan,
    code_hash: str,
    edge_hashes: Iterable[object],
    search_hash: str,
    trial_numbers: Iterable[int],
) -> list[str]:
    """Return the key of each trial of a cell.

    Args:
        spec: The trial with the default parameters, whose number is 0.
        inputs: The dataset and the encoder.
        code_hash: The hash of the method's version and source.
        edge_hashes: The hashes of the edge features and weights that the method reads.
        search_hash: The hash of the search space and the sampler.
        trial_numbers: The cell's trials.
    """
    input_keys = (code_hash, inputs.dataset.fingerprint, inputs.weights and inputs.weights.key, *edge_hashes)
    default_key = hash_json("trial", input_keys, spec.model_dump(mode="json"))
    # The search determines a later trial's parameters, so its key is known before they are sampled.
    return [
        hash_json(default_key, search_hash, number) if number else default_key for number in trial_numbers
    ]
