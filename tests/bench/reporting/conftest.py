import pytest

from tests.support.results import MARKUP_NAMES, create_cells, create_results, create_search_results
from weakgraph.bench.reporting.writer import write_reports


@pytest.fixture(scope="session")
def markup_report(tmp_path_factory):
    """A report whose names are markup in some format, under a protocol with a caveat."""
    scores = {
        name: [0.9 - 0.1 * index, 0.8 - 0.11 * index, 0.85 - 0.09 * index]
        for index, name in enumerate(MARKUP_NAMES)
    }
    scores[MARKUP_NAMES[1]] = [0.91, 0.7, 0.8]
    scores |= {"broken": [0.99, "failed", 0.99], "absent": [None] * 3}
    shared = {"protocol": "prism-paper", "selection": "validation-accuracy", "noise": 0.3, "published": 0.8}
    record = {"mean_candidates": 2.5, "test_chosen_accuracy": 1.0, "disambiguation": 0.77}
    cells = create_cells(scores, record, dataset=MARKUP_NAMES[0], note="Uses other features", **shared)
    cells += create_cells(scores, record, dataset="plain", **shared)
    directory = tmp_path_factory.mktemp("markup")
    write_reports(create_results(cells, name=MARKUP_NAMES[2]), directory)
    return directory


@pytest.fixture(scope="session")
def searched_report(tmp_path_factory):
    directory = tmp_path_factory.mktemp("searched")
    write_reports(create_search_results(["srp", "cc"], shots=(5, "all"), noise=(0, 0.3), trials=8), directory)
    return directory
