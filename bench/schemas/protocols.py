"""The evaluation protocols. Every rule that differs between them is a field of `Protocol`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from weakgraph.methods.specs import Level

ProtocolName = Literal["strict", "srp-paper", "prism-paper"]
SplitStrategy = Literal["stratified", "few-shot", "fixed-quota"]
FeatureRule = Literal["standard", "unscaled", "types-only"]
EdgeRule = Literal["undirected-simple", "as-given", "self-loops"]
Shots = int | Literal["all"]


@dataclass(frozen=True, kw_only=True)
class Protocol:
    """How a task is sampled, which labels a method receives, and how its epoch is selected."""

    name: ProtocolName
    caveat: str
    """The information that the protocol leaks compared with `strict`. Every report prints it."""

    feature_rules: Mapping[Level, FeatureRule]
    edge_rule: EdgeRule
    uses_published_setup: bool = False
    """Whether a built-in dataset keeps the split and preprocessing exceptions in its metadata."""
    subgraph_limit: int | None = None
    """The maximum number of nodes in a node's 2-hop subgraph."""

    split_strategy: SplitStrategy
    default_shots: Mapping[Level, Shots]
    """Keyed by the task levels that the protocol supports."""
    supports_shots: bool = True
    supports_all_labels: bool = True
    supports_real_candidates: bool = False
    supports_standard_splits: bool = False
    """Whether `split: public` and cross-validation can replace `split_strategy`."""
    supports_label_flips: bool = False
    untested_class: Literal["allow", "report", "reject"]
    """What the planner does if a class has no test item."""
    fixed_noise_seed: int | None = None
    """If set, candidate sets are sampled with this seed instead of the task's."""

    validation_labels: Literal["candidates", "true", "none"]
    """With "none", the epoch is selected by test accuracy and a search is impossible."""
    fixed_selection: str | None = None
    """The name of the selection score, if the sweep's `selection` key does not apply."""
    evaluate_every: int = 1
    batch_norm_drifts: bool = False
    """Whether a frozen encoder's batch norm stays in training mode."""
    sees_all_graphs: bool = True
    """Whether a method may use the items outside its training set, without their labels."""

    @property
    def has_validation_set(self) -> bool:
        return self.validation_labels != "none"


STRICT = Protocol(
    name="strict",
    caveat="",
    feature_rules={"node": "standard", "graph": "standard"},
    edge_rule="undirected-simple",
    subgraph_limit=256,
    split_strategy="stratified",
    default_shots={"node": "all", "graph": "all"},
    supports_real_candidates=True,
    supports_standard_splits=True,
    supports_label_flips=True,
    untested_class="report",
    validation_labels="candidates",
)
SRP_PAPER = Protocol(
    name="srp-paper",
    caveat="The epoch is chosen on test accuracy, so scores are optimistic, "
    "and the frozen encoder's batch-norm statistics change during training.",
    feature_rules={"node": "unscaled", "graph": "types-only"},
    edge_rule="as-given",
    split_strategy="few-shot",
    default_shots={"node": 5, "graph": 50},
    supports_all_labels=False,
    untested_class="allow",
    validation_labels="none",
    fixed_selection="test-accuracy",
    batch_norm_drifts=True,
)
PRISM_PAPER = Protocol(
    name="prism-paper",
    caveat="The epoch and parameters are chosen on true validation labels, which a user with "
    "ambiguous labels does not have, and all seeds share one split and one draw of candidates.",
    feature_rules={"node": "unscaled", "graph": "unscaled"},
    edge_rule="self-loops",
    uses_published_setup=True,
    split_strategy="fixed-quota",
    default_shots={"graph": "all"},
    supports_shots=False,
    untested_class="reject",
    fixed_noise_seed=0,
    validation_labels="true",
    fixed_selection="validation-accuracy",
    evaluate_every=10,
    sees_all_graphs=False,
)
PROTOCOLS: dict[str, Protocol] = {protocol.name: protocol for protocol in (STRICT, SRP_PAPER, PRISM_PAPER)}
PUBLISHED_ENCODER_PROTOCOL = SRP_PAPER
"""Its features are the ones that the published encoders were trained on."""
