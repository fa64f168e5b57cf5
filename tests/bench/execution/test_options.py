import pytest

from weakgraph.bench.execution.options import RunOptions
from weakgraph.bench.utils.errors import InputError


@pytest.mark.parametrize(
    ("values", "message"), [({"workers": 0}, "workers is 0"), ({"worker": 2}, "Did you mean 'workers'")]
)
def test_from_keywords_names_the_invalid_option(values, message):
    with pytest.raises(InputError, match=message):
        RunOptions.from_keywords(**values)
