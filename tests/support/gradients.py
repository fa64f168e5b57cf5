"""Compares a module's gradients with its reference form's, parameter by parameter."""

import torch


def get_trainable_parameters(module):
    return {name: parameter for name, parameter in module.named_parameters() if parameter.requires_grad}


def flatten_tensors(tensors):
    return torch.cat([tensor.detach().flatten() for tensor in tensors])


def match_parameters(module, reference):
    """Map each parameter name of `module` to its indices in the flattened parameters of `reference`.

    A reference form shares a parameter, or copies it under another name, possibly split or transposed.
    Copies are matched by value, so their elements must be distinct: call `perturb_parameters` first.
    """
    reference_parameters = list(get_trainable_parameters(reference).values())
    values = flatten_tensors(reference_parameters)
    all_indices = torch.arange(len(values))
    ranges = all_indices.split([parameter.numel() for parameter in reference_parameters])
    shared_indices = dict(zip(reference_parameters, ranges, strict=True))
    sorted_values, order = values.sort()
    indices = {}
    for name, parameter in get_trainable_parameters(module).items():
        elements = flatten_tensors([parameter])
        positions = torch.searchsorted(sorted_values, elements).clamp(max=len(values) - 1)
        indices[name] = shared_indices.get(parameter, order[positions])
        assert torch.equal(values[indices[name]], elements), f"The reference form has no copy of {name}."
    matched = torch.cat(list(indices.values())).sort().values
    assert torch.equal(matched, all_indices), "The parameters of the two forms do not match one to one."
    return indices


def compute_gradients(loss, module):
    """Return each trainable parameter's gradient by name, with zeros where `loss` does not depend on it."""
    return torch.autograd.grad(loss, get_trainable_parameters(module), materialize_grads=True)


def get_stored_gradients(module):
    """Return each trainable parameter's `grad`, in the form of `compute_gradients`."""
    return {
        name: torch.zeros_like(parameter) if parameter.grad is None else parameter.grad
        for name, parameter in get_trainable_parameters(module).items()
    }


def assert_same_gradients(actual, expected, indices):
    """`indices` is the result of `match_parameters`. A failure names the parameter."""
    assert flatten_tensors(actual.values()).abs().max() > 1e-6
    flat_expected = flatten_tensors(expected.values())
    torch.testing.assert_close(
        dict(actual), {name: flat_expected[indices[name]].view(actual[name].shape) for name in actual}
    )
