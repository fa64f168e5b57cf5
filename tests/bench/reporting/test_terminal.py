from tests.support.results import MARKUP_NAMES, create_cells, create_results
from weakgraph.bench.analysis.tables import build_tables
from weakgraph.bench.reporting.terminal import print_leaderboards
from weakgraph.bench.schemas.protocols import PROTOCOLS


def test_print_leaderboards_shows_names_caveats_and_errors(capsys):
    scores = {name: [0.5, 0.6] for name in MARKUP_NAMES} | {"broken": ["failed"] * 2}
    cells = create_cells(scores, protocol="srp-paper", selection="test-accuracy", published=0.5)
    print_leaderboards(build_tables(create_results(cells, known_leak="Duplicate nodes")))
    printed = capsys.readouterr().out
    for text in [
        *MARKUP_NAMES,
        PROTOCOLS["srp-paper"].caveat,
        "Known leak: Duplicate",
        "The loss diverged",
        "+5.0",
    ]:
        assert text in printed
