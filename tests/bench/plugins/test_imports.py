"""Plugins that import the user's other modules."""

import importlib
import shutil
import statistics
import sys
import sysconfig
import traceback
from importlib.machinery import EXTENSION_SUFFIXES

import pytest
import torch

from weakgraph import bench
from weakgraph.bench.execution.import_path import demote_driver_directories
from weakgraph.bench.plugins import (
    hash_source,
    is_importable_on_workers,
    load_plugins,
    load_serialized_plugins,
    serialize_plugins,
)
from weakgraph.bench.plugins.installed import find_entry_points
from weakgraph.bench.utils.hashing import hash_json
from weakgraph.methods import METHODS

PLUGIN = """from weakgraph.methods import METHODS
{header}
@METHODS.register("{name}")
class Mine(METHODS["cc"]):
    @staticmethod
    def get_value():
        {body}
"""
VALUE = "VALUE = 1\n"
INSERT = "import sys, pathlib; sys.path.insert(0, str(pathlib.Path(__file__).parents[1] / 'lib'))"
DISCOVER = """import importlib, pkgutil, zoo
for module in pkgutil.iter_modules(zoo.__path__):
    importlib.import_module(f"zoo.{module.name}")"""

# Each layout is the plugin's header, the body of get_value, and files relative to the plugin's directory.
LAYOUTS = {
    "sibling": ("from utils import VALUE", "return VALUE", {"utils.py": VALUE}),
    "package": (
        "import net",
        "return net.VALUE",
        {"net/__init__.py": "from .a.b import VALUE", "net/a/b.py": "from ..c import *", "net/c.py": VALUE},
    ),
    "namespace package": ("import net.core", "return net.core.VALUE", {"net/core.py": VALUE}),
    "relative": ("from . import utils", "return utils.VALUE", {"utils.py": VALUE}),
    "inside a package": (
        "",
        "from ..common import VALUE; return VALUE",
        {"__init__.py": "", "../__init__.py": "", "../common.py": VALUE},
    ),
    "deferred and transitive": (
        "",
        "from net import a; return a.get()",
        {"net/a.py": "def get():\n    import b\n    return b.VALUE", "b.py": VALUE},
    ),
    "circular": (
        "import utils",
        "return utils.get(Mine)",
        {"utils.py": VALUE + "def get(cls):\n    import mine\n    return VALUE * (mine.Mine is cls)"},
    ),
    "import_module": ("import importlib", "return importlib.import_module('b').VALUE", {"b.py": VALUE}),
    "discovery": (DISCOVER, "return zoo.a.VALUE", {"zoo/__init__.py": "", "zoo/a.py": VALUE}),
    "sys.path.insert": (INSERT, "import b; return b.VALUE", {"../lib/b.py": VALUE, "b.py": "VALUE = 0"}),
    "PYTHONPATH": ("import b", "return b.VALUE", {"../pythonpath/b.py": VALUE}),
    "working directory": ("import b", "return b.VALUE", {"../cwd/b.py": VALUE}),
    **{
        f"named {name}": (f"import {name}", f"return {name}.VALUE", {f"{name}.py": VALUE})
        for name in ("statistics", "yaml", "methods", "bench")
    },
}


def write_files(directory, files):
    for name, text in files.items():
        path = (directory / name).resolve()
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


def write_plugin(directory, header="", body="pass", files=None, name="mine"):
    write_files(
        directory, {f"{name}.py": PLUGIN.format(header=header, body=body, name=name), **(files or {})}
    )
    return directory / f"{name}.py"


def load_key(*paths, name="mine"):
    load_plugins(paths)
    return hash_source(METHODS[name])


@pytest.mark.parametrize("layout", LAYOUTS)
def test_imported_modules_are_hashed_and_sent(layout, tmp_path, monkeypatch):
    root = tmp_path / "project"
    header, body, files = LAYOUTS[layout]
    path = write_plugin(root / "plugin", header, body, files)
    (root / "cwd").mkdir(exist_ok=True)
    monkeypatch.chdir(root / "cwd")
    monkeypatch.syspath_prepend(root / "pythonpath")
    sys_path = list(sys.path)
    original_key, payload = load_key(path), serialize_plugins([path], [])
    assert METHODS["mine"].get_value() == 1

    write_files(path.parent, {"unused.py": VALUE, "net/unused.py": VALUE})
    assert load_key(path) == original_key
    write_files(path.parent, {name: text.replace(VALUE, "VALUE = 2\n") for name, text in files.items()})
    assert METHODS["mine"].get_value() == 1
    assert load_key(path) != original_key
    assert METHODS["mine"].get_value() == 2

    monkeypatch.chdir(tmp_path)
    shutil.rmtree(root)
    load_serialized_plugins(payload)
    assert METHODS["mine"].get_value() == 1
    assert sys.path == sys_path and sys.modules["statistics"] is statistics


def test_hash_source_of_a_single_file_hashes_only_its_text(tmp_path):
    header = (
        "import numpy, random, typing, torch\nif typing.TYPE_CHECKING:\n    import b\n"
        "if __name__ == '__main__':\n    import b"
    )
    files = {"b.py": VALUE, "__init__.py": VALUE, "numpy/data.csv": "", "torch.py": ""}
    path = write_plugin(tmp_path, header, "import sklearn.svm, absent", files)
    other = write_plugin(tmp_path, "import random; random.Random", name="random")
    assert load_key(path, other) == hash_json([path.read_text()])


def test_hash_source_ignores_a_distribution_installed_with_target(tmp_path, monkeypatch):
    write_files(tmp_path / "vendor", {"vendored.py": VALUE, "vendored-1.dist-info/RECORD": "vendored.py,,\n"})
    monkeypatch.syspath_prepend(tmp_path / "vendor")
    path = write_plugin(tmp_path, "import vendored")
    assert load_key(path) == hash_json([path.read_text()])


@pytest.mark.parametrize("directory", [".", "elsewhere"])
def test_load_plugins_rereads_a_module_that_the_caller_imported(tmp_path, monkeypatch, directory):
    path = write_plugin(tmp_path / directory, "import cell", "return cell.VALUE")
    write_files(tmp_path, {"cell.py": VALUE})
    with monkeypatch.context() as patch:
        patch.syspath_prepend(tmp_path)
        imported = importlib.import_module("cell")
    write_files(tmp_path, {"cell.py": "VALUE = 2\n"})
    load_plugins([path])
    assert METHODS["mine"].get_value() == 2
    assert sys.modules.pop("cell") is imported and imported.VALUE == 1


def test_load_plugins_isolates_modules_with_one_name(tmp_path):
    body = "import utils; return utils.VALUE"
    paths = [
        write_plugin(tmp_path / name, "", body, {"utils.py": f"VALUE = {name!r}"}, name)
        for name in ("a", "b")
    ]
    assert load_key(*paths, name="a") == load_key(paths[0], name="a")
    assert [METHODS[name].get_value() for name in ("a", "b")] == ["a", "b"]


def test_load_plugins_accepts_a_class_registered_by_a_shared_module(tmp_path):
    shared = write_plugin(tmp_path, name="shared")
    write_files(tmp_path, {"a.py": "import shared", "b.py": "import shared"})
    a, b = tmp_path / "a.py", tmp_path / "b.py"
    assert load_plugins([a, b]) == [("method", "shared")]
    assert is_importable_on_workers(METHODS["shared"], [a]) and not is_importable_on_workers(
        METHODS["shared"], []
    )
    key = load_key(a, name="shared")
    a.write_text("import shared; shared.Mine.scale = 2")
    assert load_key(a, name="shared") != key
    expected = hash_json([shared.read_text()])
    assert load_key(a, shared, name="shared") == load_key(shared, a, name="shared") == expected


def test_load_plugins_unregisters_a_removed_class(tmp_path):
    write_plugin(tmp_path, name="removed")
    load_plugins([write_plugin(tmp_path, "import removed")])
    assert "removed" in METHODS
    load_plugins([write_plugin(tmp_path)])
    assert "removed" not in METHODS


def test_load_plugins_keeps_what_an_installed_module_registered(tmp_path, monkeypatch):
    write_plugin(tmp_path / "site-packages", name="third_party")
    monkeypatch.syspath_prepend(tmp_path / "site-packages")
    path = write_plugin(tmp_path, "import third_party")
    assert load_key(path) == load_key(path)
    assert METHODS["third_party"] is sys.modules.pop("third_party").Mine


@pytest.mark.parametrize("header", ["from model import Conv, torch", None], ids=["imported", "inline"])
def test_load_plugins_regenerates_the_code_of_an_edited_pyg_layer(tmp_path, header):
    layer = """import torch
from torch_geometric.nn import MessagePassing
class Conv(MessagePassing):
    def forward(self, x, edge_index):
        return self.propagate(edge_index, x=x)
    def message(self, {0}):
        return {0}
"""
    body = "return Conv()(torch.tensor([[1], [2]]), torch.tensor([[0], [1]]))"
    for argument, expected in (("x_j", 1), ("x_i", 2)):
        source = layer.format(argument)
        load_plugins([write_plugin(tmp_path, header or source, body, {"model.py": source})])
        assert METHODS["mine"].get_value()[1].item() == expected


def test_deferred_import_preserves_the_generator_state(tmp_path):
    load_plugins([write_plugin(tmp_path, "", "import b", {"b.py": "import torch; torch.manual_seed(987)"})])
    expected = torch.get_rng_state()
    METHODS["mine"].get_value()
    assert torch.equal(torch.get_rng_state(), expected)


def test_traceback_shows_the_lines_of_a_module_that_is_not_on_disk(tmp_path):
    path = write_plugin(tmp_path, "import b", "b.fail()", {"b.py": "def fail():\n    return 1 / 0\n"})
    load_plugins([path])
    (tmp_path / "b.py").unlink()
    load_serialized_plugins(serialize_plugins([path], []))
    with pytest.raises(ZeroDivisionError) as raised:
        METHODS["mine"].get_value()
    assert 'b.py", line 2, in fail\n    return 1 / 0' in "".join(traceback.format_exception(raised.value))


def test_check_names_the_line_of_an_imported_module(tmp_path):
    files = {"b.py": "def fail(*arguments):\n    return 1 / 0\n"}
    findings = bench.check(write_plugin(tmp_path, "import b", "pass\n    loss = b.fail", files))
    assert findings[-1].detail.endswith("b.py, line 2: return 1 / 0")


@pytest.mark.parametrize(
    ("header", "files", "message"),
    [
        ("import b", {"b.py": "\ndef f(:"}, r"b.py, line 2: SyntaxError.*from .*mine.py, line 2"),
        ("import b", {"b.py": "raise SystemExit(2)"}, "b.py, line 1: SystemExit"),
        ("from b import c", {"b.py": ""}, "cannot import name 'c' from 'b'"),
        ("import b.c", {"b/a.py": ""}, "No module named 'b.c'"),
        ("import b", {f"b{EXTENSION_SUFFIXES[0]}": ""}, "is not Python source"),
        ("import runpy; runpy.run_path('b.py')", {}, "cannot load b.py with run_path"),
        ("import importlib.util as u; u.spec_from_file_location('b', 'b.py')", {}, "cannot load b.py with"),
    ],
)
def test_load_plugins_explains_a_failed_import(tmp_path, header, files, message):
    with pytest.raises(bench.InputError, match=message):
        load_plugins([write_plugin(tmp_path, header, files=files)])


def test_deferred_import_by_a_computed_name_is_rejected(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    load_plugins([write_plugin(tmp_path, "", "__import__('B'.lower())", {"b.py": VALUE})])
    with pytest.raises(ModuleNotFoundError, match="Import it with an import statement"):
        METHODS["mine"].get_value()


@pytest.fixture
def installed_package(tmp_path, monkeypatch):
    metadata = {
        "METADATA": "Name: lab\nVersion: 1\n",
        "entry_points.txt": "[weakgraph.plugins]\na = lab.entry\n",
    }
    write_files(tmp_path / "lab-1.dist-info", metadata)
    body = "from .utils import VALUE; return VALUE"
    write_plugin(tmp_path / "lab", "", body, {"__init__.py": "", "utils.py": VALUE}, "entry")
    monkeypatch.syspath_prepend(tmp_path)
    find_entry_points.cache_clear()
    yield tmp_path / "lab"
    find_entry_points.cache_clear()
    for name in [name for name in sys.modules if name.partition(".")[0] == "lab"]:
        del sys.modules[name]


def test_hash_source_of_an_entry_point_covers_its_imports(installed_package, tmp_path):
    path = write_plugin(tmp_path / "other", "from lab.utils import VALUE")
    keys = [load_key(path), load_key(name="entry")]
    assert METHODS["entry"].get_value() == 1
    write_files(installed_package, {"unused.py": VALUE})
    assert [load_key(path), load_key(name="entry")] == keys
    write_files(installed_package, {"utils.py": "VALUE = 20\n"})
    assert not {load_key(path), load_key(name="entry")} & set(keys)
    assert METHODS["entry"].get_value() == 20


def test_worker_rejects_another_version_of_an_entry_point(installed_package):
    load_plugins([])
    payload = serialize_plugins([], [METHODS["entry"]])
    load_serialized_plugins(payload)
    write_files(installed_package, {"utils.py": "VALUE = 20\n"})
    with pytest.raises(bench.InputError, match=r"lab\.utils is missing or differs"):
        load_serialized_plugins(payload)


def test_demote_driver_directories_keeps_pythonpath_first(monkeypatch):
    stdlib = sysconfig.get_path("stdlib")
    monkeypatch.setenv("PYTHONPATH", "/requested")
    monkeypatch.setattr(sys, "path", ["/cwd", "/requested", stdlib, "/site-packages"])
    demote_driver_directories()
    assert sys.path == ["/requested", stdlib, "/site-packages", "/cwd"]
