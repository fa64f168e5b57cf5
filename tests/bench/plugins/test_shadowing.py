"""A plugin may register the name of a method that became built in after release 0.3.0."""

import json
import sys

import pytest

from tests.bench.plugins.test_plugins import write_plugin
from weakgraph import bench
from weakgraph.bench import plugins
from weakgraph.bench.data.loading import load_preprocessor
from weakgraph.bench.data.source import ReaderConfig
from weakgraph.bench.execution.local_trial import LocalTrial
from weakgraph.bench.planning.datasets import plan_dataset
from weakgraph.bench.planning.planner import create_plan
from weakgraph.bench.planning.portability import serialize_plan_plugins
from weakgraph.bench.planning.summary import format_plan
from weakgraph.bench.plugins.installed import find_entry_points
from weakgraph.bench.prediction.export import export_model
from weakgraph.bench.prediction.serialization import load_model, save_model
from weakgraph.methods import ENCODERS, METHODS
from weakgraph.methods.registry import RESERVED_METHODS, is_built_in

NAME = "recent"


@pytest.fixture(autouse=True)
def built_in(monkeypatch):
    """Register a built-in method that is not reserved, and undo all registrations afterwards."""
    base = METHODS["cc"]
    for attribute in ("_entries", "_built_ins"):
        monkeypatch.setattr(METHODS, attribute, dict(getattr(METHODS, attribute)))
    monkeypatch.setattr("weakgraph.bench.planning.spaces.load_builtin_space", lambda _: {"lr": [0.3, 0.4]})
    return METHODS.register(NAME)(type("Recent", (base,), {"__module__": "weakgraph.methods.recent"}))


@pytest.fixture
def installed_plugin(tmp_path, monkeypatch):
    write_plugin(tmp_path / "lab_recent.py", NAME)
    metadata = tmp_path / "lab-1.0.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: lab\nVersion: 1.0\n")
    (metadata / "entry_points.txt").write_text("[weakgraph.plugins]\nlab = lab_recent\n")
    monkeypatch.syspath_prepend(tmp_path)
    find_entry_points.cache_clear()
    yield
    find_entry_points.cache_clear()
    del sys.modules["lab_recent"]


def plan_sweep(*files):
    keys = {"datasets": "digits", "methods": NAME, "seeds": 1, "shots": 2, "params": {"epochs": 1}}
    return create_plan(keys | {"search": {"trials": 2}, "plugins": files})


def save_trained_model(directory, *files):
    trial = LocalTrial.from_cell(plan_sweep(*files).cells[0])
    preprocessor = load_preprocessor(plan_dataset("digits", directory, "strict").source, "strict", None)
    model = export_model(trial.spec, trial.inputs, trial.train())
    save_model(directory, model, preprocessor, ReaderConfig(), [])


@pytest.mark.parametrize("name", [NAME, NAME.upper()])
def test_create_plan_uses_plugin_only_in_its_own_sweep(tmp_path, built_in, name):
    expected = plan_sweep().cells[0].info
    plan = plan_sweep(write_plugin(tmp_path / "mine.py", name))
    info = plan.cells[0].info
    assert (info.entry, info.built_in_method, METHODS[name].__name__) == (name, "", "Mine")
    assert f"It is a plugin's method, not the built-in {NAME}." in format_plan(plan)
    assert not set(info.trial_keys) & set(expected.trial_keys)
    assert plan_sweep().cells[0].info == expected
    assert (expected.built_in_method, expected.note) == (NAME, "")
    assert METHODS[NAME] is built_in and NAME.upper() not in METHODS


def test_create_plan_keeps_trial_keys_and_space_of_shadowing_plugin(tmp_path):
    path = write_plugin(tmp_path / "mine.py", NAME, "    space = {}\n")
    assert plan_sweep().cells[0].search.space == {"lr": {"choices": [0.3, 0.4]}}
    shadowing = plan_sweep(path).cells[0]
    assert shadowing.search.space == {}
    del METHODS._built_ins[NAME]
    assert plan_sweep(path).cells[0].info.trial_keys == shadowing.info.trial_keys


@pytest.mark.parametrize("name", [NAME, NAME.upper()])
def test_load_plugins_restores_built_in_after_error(tmp_path, built_in, name):
    with pytest.raises(bench.InputError, match="ZeroDivisionError"):
        plan_sweep(write_plugin(tmp_path / "mine.py", name, "1 / 0\n"))
    assert METHODS[NAME] is built_in and NAME.upper() not in METHODS


def test_register_rejects_reserved_names():
    for registry, name in [*((METHODS, name) for name in RESERVED_METHODS), (ENCODERS, "gcn")]:
        with pytest.raises(ValueError, match="is built in"):
            registry.register(name)(type("Mine", (), {}))
        assert is_built_in(registry[name])


def test_load_serialized_plugins_matches_driver_in_reused_worker(tmp_path, built_in):
    payloads = [
        serialize_plan_plugins(plan_sweep(*files)) for files in ([write_plugin(tmp_path / "a.py", NAME)], [])
    ]
    plugins.load_serialized_plugins(payloads[0])
    assert METHODS[NAME].__name__ == "Mine"
    plugins.load_serialized_plugins(payloads[1])
    assert METHODS[NAME] is built_in


def test_installed_plugin_shadows_in_every_sweep(tmp_path, installed_plugin):
    plan_sweep(write_plugin(tmp_path / "mine.py", NAME))
    assert METHODS[NAME].__module__ == "weakgraph_plugin_mine"
    plan = plan_sweep()
    plugins.load_serialized_plugins(serialize_plan_plugins(plan))
    assert METHODS[NAME].__module__ == "lab_recent" and "not the built-in" in format_plan(plan)


def test_load_serialized_plugins_ignores_plugin_installed_only_on_worker(installed_plugin, built_in):
    plugins.load_serialized_plugins(b"")
    assert METHODS[NAME] is built_in


@pytest.mark.parametrize("format_version", [1, 2])
def test_load_model_needs_plugin_that_saved_it(tmp_path, format_version):
    path = write_plugin(tmp_path / "mine.py", NAME)
    save_trained_model(tmp_path / "model", path)
    if format_version == 1:
        metadata = json.loads((tmp_path / "model/model.json").read_text())
        del metadata["is_built_in"]
        (tmp_path / "model/model.json").write_text(json.dumps(metadata | {"format": 1}))
    assert load_model(tmp_path / "model")[0].spec.method == NAME
    with pytest.raises(bench.InputError, match=f"a plugin's '{NAME}', not the built-in"):
        bench.predict(tmp_path / "model", "digits")


@pytest.mark.parametrize("name", [NAME, NAME.upper()])
def test_load_model_rejects_plugin_for_built_in_model(tmp_path, name):
    save_trained_model(tmp_path / "model")
    with pytest.raises(bench.InputError, match="a plugin has registered that name"):
        bench.predict(tmp_path / "model", "digits", plugins=[write_plugin(tmp_path / "mine.py", name)])
    assert len(bench.predict(tmp_path / "model", "digits")) == 1797


def test_check_runs_shadowing_plugin(tmp_path):
    extra = "    def __init__(self, task, params): raise KeyError('from the plugin')\n"
    findings = bench.check(write_plugin(tmp_path / "mine.py", NAME, extra))
    assert "from the plugin" in findings[-1].detail
