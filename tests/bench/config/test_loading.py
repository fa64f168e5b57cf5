import pytest

from weakgraph.bench.planning.planner import create_plan
from weakgraph.bench.utils.errors import InputError


def plan_file(directory, text, encoding="utf-8"):
    (directory / "my.yaml").write_bytes(text.encode(encoding))
    return create_plan(directory / "my.yaml")


@pytest.mark.parametrize(
    ("encoding", "line_end"), [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-8", "\n")]
)
def test_read_sweep_accepts_encodings_and_letter_cases(tmp_path, encoding, line_end):
    lines = [
        "datasets: Digits",
        "protocol: Strict",
        "shots: All",
        "methods: {name: CC, label: no}",
        "seeds: 010",
        "params: {lr: 1e-2}",
        "search:",
    ]
    plan = plan_file(tmp_path, line_end.join(lines), encoding)
    assert (plan.info.name, len(plan.cells), plan.cells[0].info.entry) == ("my", 10, "no")
    assert plan.cells[0].defaults.params["lr"] == 0.01


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("datasets: digits\nmethods: cc\nmethods: srp\n", "line 3: duplicate key 'methods'"),
        ("datasets: digits\nmethods: {name: cc, params: {lr: 1, lr: 2}}", "line 2: duplicate key 'lr'"),
        ("datasets: digits\nmethods:\n\t- cc\n", r"line 3: .* in '\\t- cc'"),
        ("datasets: digits\nmethods: {name:\xa0cc}\n", r"Unknown key 'name:\\xa0cc'"),
        ("datasets: [digits\nmethods: cc\n", "line 2"),
        ("datasets: !!python/name:os.getcwd\n", "line 1"),
        ("", "datasets is required"),
        ("- digits", "should be a mapping"),
        ("#" * 1_000_001, "too large"),
    ],
    ids=range(9),
)
def test_read_sweep_rejects_invalid_file(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        plan_file(tmp_path, text)


def test_read_sweep_rejects_legacy_encoding(tmp_path):
    with pytest.raises(InputError, match="UTF-8"):
        plan_file(tmp_path, "datasets: digits\nmethods: {name: cc, label: café}\n", "cp1252")


def test_read_sweep_rejects_unknown_name():
    with pytest.raises(InputError, match="Did you mean 'quickstart'"):
        create_plan("quikstart")
    with pytest.raises(InputError, match="no sweep file"):
        create_plan("absent.yaml")
