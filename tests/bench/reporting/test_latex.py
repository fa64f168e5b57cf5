import shutil
import subprocess

import pytest

from tests.support.reports import read_report_file


def test_render_latex_marks_best_and_tied_entries(markup_report):
    lines = read_report_file(markup_report, "leaderboard.tex").splitlines()
    row = {
        start: next(line for line in lines if line.startswith(start)) for start in ("a\\_b", "=1+1", "broken")
    }
    assert "\\textbf{85.0" in row["a\\_b"]
    assert "dagger" in row["=1+1"]
    assert row["broken"] == r"broken & failed & failed \\"


@pytest.mark.parametrize("document", ["leaderboard.tex", "paper.tex"])
def test_render_latex_compiles_standalone_and_inside_paper(markup_report, tmp_path, document):
    if not shutil.which("pdflatex"):
        pytest.skip("needs pdflatex, with booktabs")
    shutil.copy(markup_report / "leaderboard.tex", tmp_path)
    (tmp_path / "paper.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs}\begin{document}\input{leaderboard}"
        r"\typeout{the paper continues}\end{document}"
    )
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "-no-shell-escape", document]
    process = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert process.returncode == 0, process.stdout[-2000:]
    assert f"Output written on {document[:-3]}pdf" in process.stdout
    assert ("the paper continues" in process.stdout) == (document == "paper.tex")
