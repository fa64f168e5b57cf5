import re

from tests.support.reports import read_report_file
from tests.support.results import create_cells, create_results
from weakgraph.bench.analysis.leaderboard_view import split_by_setting
from weakgraph.bench.analysis.tables import build_tables
from weakgraph.bench.reporting import figures

SCORES = {"high": [0.9, 0.91, 0.92], "low": [0.5, 0.52, 0.51]}


def test_figure_renderer_plots_constant_predictor(monkeypatch):
    monkeypatch.setattr(figures, "render_figure", lambda axes, *arguments: axes)
    cells = create_cells(SCORES, {"constant_accuracy": 0.25}) + create_cells(
        SCORES, {"constant_accuracy": 0.125}, noise=0.3
    )
    views = split_by_setting(build_tables(create_results(cells)))
    renderer = figures.FigureRenderer(views)
    (trend,), (time,) = renderer.plot_trends(), renderer.plot_setting(views[0], [])
    assert [list(axes.lines[0].get_ydata()) for axes in (trend, time)] == [[25, 12.5], [25, 25]]


def test_figure_renderer_output_is_in_page_and_on_disk(searched_report):
    names = re.findall(r"<code>(figures/.*?)\.pdf</code>", read_report_file(searched_report, "report.html"))
    suffixes = {name.rsplit("-", 1)[1] for name in names}
    assert suffixes == {"noise", "shots", "time", "search", "validation", "disambiguation"}
    assert len(list(searched_report.glob("figures/*"))) == 2 * len(names)
    for name in names:
        assert (searched_report / f"{name}.png").read_bytes().startswith(b"\x89PNG")
        pdf = (searched_report / f"{name}.pdf").read_bytes()
        assert pdf.startswith(b"%PDF")
        assert b"/Type3" not in pdf
