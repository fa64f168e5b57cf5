import importlib
import sys
from pathlib import Path

import pytest

from weakgraph import bench
from weakgraph.bench import plugins
from weakgraph.bench.planning.planner import create_plan
from weakgraph.bench.plugins.installed import find_entry_points
from weakgraph.methods import METHODS

EXAMPLES = sorted((Path(__file__).parents[3] / "examples").glob("*.py"))
PLUGIN = """from weakgraph.methods import METHODS

@METHODS.register("{name}")
class Mine(METHODS["cc"]):
    space = {{"lr": [0.1, 0.01]}}
"""


def plan_with_plugins(*files, method="mine"):
    return create_plan(
        {
            "datasets": "digits",
            "methods": [method, "cc"],
            "seeds": 1,
            "search": {"trials": 2},
            "plugins": files,
        }
    )


def write_plugin(path, name="mine", extra="", **write_options):
    path.parent.mkdir(exist_ok=True)
    path.write_text(PLUGIN.format(name=name) + extra, **write_options)
    return path


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
def test_check_passes_on_example(example):
    assert {finding.status for finding in bench.check(example)} == {"passed"}


def test_trial_keys_change_only_with_plugin_source(tmp_path):
    def list_trial_keys(path):
        return [cell.info.trial_keys for cell in plan_with_plugins(path).cells]

    plugin_keys, builtin_keys = list_trial_keys(write_plugin(tmp_path / "mine.py"))
    assert list_trial_keys(
        write_plugin(tmp_path / "moved" / "methods.py", newline="\r\n", encoding="utf-8-sig")
    ) == [plugin_keys, builtin_keys]
    edited_keys, new_builtin_keys = list_trial_keys(
        write_plugin(tmp_path / "mine.py", extra="    scale = 2\n")
    )
    assert not set(edited_keys) & set(plugin_keys) and new_builtin_keys == builtin_keys


def test_plugin_declares_search_space(tmp_path):
    assert plan_with_plugins(write_plugin(tmp_path / "mine.py")).cells[0].search.space == {
        "lr": {"choices": [0.1, 0.01]}
    }


@pytest.mark.parametrize(
    ("name", "extra", "message"),
    [
        ("mine", "def broken(:\n", "mine.py, line 6: SyntaxError"),
        (
            "mine",
            "import absent_module\n",
            "mine.py, line 6: ModuleNotFoundError: No module named 'absent_module'",
        ),
        ("srp", "", "mine.py, line 3: ValueError: 'srp' is built in"),
        ("SRP", "", "'SRP' differs from 'srp' only in case"),
    ],
)
def test_load_plugins_reports_line_of_error(tmp_path, name, extra, message):
    builtin_method = METHODS["srp"]
    with pytest.raises(bench.InputError, match=message):
        plan_with_plugins(write_plugin(tmp_path / "mine.py", name, extra))
    assert METHODS["srp"] is builtin_method
    assert "SRP" not in METHODS


def test_load_plugins_rejects_file_without_registrations(tmp_path):
    (tmp_path / "empty.py").write_text("class Mine: ...\n")
    with pytest.raises(bench.InputError, match="registers nothing"):
        plan_with_plugins(tmp_path / "empty.py")


def test_load_plugins_rejects_name_conflicts(tmp_path):
    first = write_plugin(tmp_path / "a.py")
    with pytest.raises(bench.InputError, match="both define the method 'mine'"):
        plan_with_plugins(first, write_plugin(tmp_path / "b.py"))
    with pytest.raises(bench.InputError, match="need different file names"):
        plan_with_plugins(first, write_plugin(tmp_path / "other" / "a.py", "yours"))


def test_load_installed_loads_entry_points(tmp_path, monkeypatch, request):
    write_plugin(tmp_path / "lab_methods.py", "installed")
    metadata = tmp_path / "lab-1.0.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: lab\nVersion: 1.0\n")
    (metadata / "entry_points.txt").write_text("[weakgraph.plugins]\nlab = lab_methods\n")
    monkeypatch.syspath_prepend(tmp_path)
    request.addfinalizer(find_entry_points.cache_clear)
    find_entry_points.cache_clear()
    assert plan_with_plugins(method="installed").cells[0].defaults.method == "installed"
    assert plugins.hash_source(METHODS["installed"]) and plugins.is_importable_on_workers(
        METHODS["installed"], []
    )


def test_unlisted_method_is_accepted_by_fit_and_rejected_by_run(tmp_path, monkeypatch):
    write_plugin(tmp_path / "scratch_cell.py", "local")
    monkeypatch.syspath_prepend(tmp_path)
    importlib.import_module("scratch_cell")
    monkeypatch.delitem(sys.modules, "scratch_cell")
    assert bench.fit("digits", "local", shots=2, params={"epochs": 1}).record.epoch == 1
    with pytest.raises(bench.InputError, match="Workers cannot load 'local'"):
        bench.run({"datasets": "digits", "methods": "local"}, tmp_path / "out")
