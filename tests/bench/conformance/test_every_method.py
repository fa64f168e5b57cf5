import pytest

from weakgraph.bench.conformance.checks import CHECKS
from weakgraph.bench.conformance.suite import check_method
from weakgraph.methods import METHODS


@pytest.mark.parametrize("name", list(METHODS))
def test_check_method_passes_builtin_method(name):
    findings = check_method(name)
    assert not [f"{finding.check}: {finding.detail}" for finding in findings if finding.status == "failed"]
    assert sum(finding.status == "passed" for finding in findings) == len(CHECKS)
