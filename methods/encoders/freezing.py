"""Whether a module is frozen, derived from its current weights. Only a frozen module's output is cached."""

from collections.abc import Iterable

from torch import nn

from weakgraph.methods.ops.snapshots import WeightSnapshot, list_weights


def take_snapshot(modules: Iterable[nn.Module]) -> WeightSnapshot:
    """Copy the parameters and buffers that `modules` own directly."""
    return WeightSnapshot(list_weights(modules))


def validate_snapshot(snapshot: WeightSnapshot | None, modules: Iterable[nn.Module]) -> WeightSnapshot | None:
    """Return `snapshot` if `modules` still hold its weights, and none of them is being trained."""
    if snapshot is None or snapshot.is_trusted:
        return snapshot
    modules = list(modules)
    if any(module.training and isinstance(module, nn.BatchNorm1d) for module in modules):
        return None
    return snapshot.validate(list_weights(modules))


def fix_batch_norm_statistics(root: nn.Module) -> None:
    """Put each batch norm in `root` into evaluation mode, unless its own parameters are trained."""
    for module in root.modules():
        if isinstance(module, nn.BatchNorm1d) and not any(t.requires_grad for t in list_weights([module])):
            module.eval()


def store_weights_transposed(root: nn.Module) -> None:
    """Make each linear layer's weight column-major, since sparse features read its transpose."""
    for module in root.modules():
        if isinstance(module, nn.Linear):
            module.weight.data = module.weight.data.T.contiguous().T
