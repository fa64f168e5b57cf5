import pytest

from weakgraph.search_spaces import space
from weakgraph.search_spaces.yaml_parser import parse_yaml


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("no", "no"),
        ("true", True),
        ("010", 10),
        ("1e-4", 0.0001),
        ("2024-01-02", "2024-01-02"),
        ("2024_01", "2024_01"),
        ("{<<: {a: 1, b: 1}, b: 2}", {"a": 1, "b": 2}),
    ],
)
def test_parse_yaml_resolves_values(text, expected):
    actual = parse_yaml(text)
    assert (actual, type(actual)) == (expected, type(expected))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("<<: {a: 1}\nb: 1\nb: 2", "line 3: duplicate key 'b', in 'b: 2'"),
        ("a: !!map b", "line 1: expected a mapping node"),
        ("a: 1\nb:\xa02\nc: 3", r"line 2: .* in 'b:\\xa02'"),
        ("a: café\n".encode("cp1252"), "position 6 is not UTF-8"),
    ],
)
def test_parse_yaml_reports_error_location(text, message):
    with pytest.raises(ValueError, match=message):
        parse_yaml(text)


def test_load_builtin_space_parses_like_a_sweep_file(tmp_path, monkeypatch):
    (tmp_path / "example.yaml").write_text("lr: [1e-4, no]")
    monkeypatch.setattr(space, "__file__", str(tmp_path / "space.py"))
    assert space.load_builtin_space("example") == {"lr": [0.0001, "no"]}
