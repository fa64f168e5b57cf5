import ast
import inspect
from pathlib import Path

import pytest
from ray._private import authentication_test_utils, ray_constants, services
from ray._private import worker as ray_worker
from ray.air.execution._internal.actor_manager import RayActorManager
from ray.experimental import internal_kv
from ray.tune.execution.tune_controller import TuneController
from ray.tune.utils.object_cache import _ObjectCache

from weakgraph.bench.execution import ray_compat

PACKAGE_DIRECTORY = Path(ray_compat.__file__).parents[1]
INTERNAL_MODULES = ("ray.experimental", "ray.tune.execution", "ray.tune.experiment", "ray.air.execution")


def find_private_ray_names(source):
    """Return the private Ray names that `source` imports, or accesses through `ray` or `tune`."""
    names = set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            names |= {f"{node.module}.{alias.name}" for alias in node.names}
        elif isinstance(node, ast.Attribute):
            name = ast.unparse(node)
            names.add(f"ray.{name}" if name.startswith("tune.") else name)
    return {
        name
        for name in names
        if name.startswith("ray.") and ("._" in name or name.startswith(INTERNAL_MODULES))
    }


def test_ray_compat_is_the_only_user_of_private_ray_names():
    paths = [*PACKAGE_DIRECTORY.rglob("*.py")]
    assert [path.name for path in paths if find_private_ray_names(path.read_text())] == ["ray_compat.py"]


def test_ray_compat_patches_existing_attributes(tmp_path):
    """`patch_attribute` raises AttributeError for a missing one."""
    with (
        ray_compat.configure_local_start(str(tmp_path), lambda: None),
        ray_compat.preserve_signal_handlers(),
        ray_compat.patch_tune({}),
    ):
        assert ray_constants.ENABLE_RAY_CLUSTER is False
        assert services.start_api_server() == (None, None)


@pytest.mark.parametrize(
    ("owner", "name"),
    [
        (authentication_test_utils, "reset_auth_token_state"),
        (services, "canonicalize_bootstrap_address"),
        (ray_compat.utils, "get_num_cpus"),
        (internal_kv, "_internal_kv_put"),
        (internal_kv, "_internal_kv_get"),
        (internal_kv, "_internal_kv_del"),
        (TuneController, "checkpoint"),
        (TuneController, "_maybe_reuse_cached_actor"),
        (_ObjectCache, "increase_max"),
        (RayActorManager, "is_actor_started"),
        (RayActorManager, "cleanup"),
    ],
)
def test_ray_compat_calls_existing_functions(owner, name):
    assert callable(getattr(owner, name))


def test_ray_compat_uses_existing_fields():
    assert {"_actor_cache", "_actor_manager", "_trial_to_actor"} <= set(
        TuneController.__init__.__code__.co_names
    )
    assert "_tune_controller" in inspect.getsource(inspect.getmodule(TuneController))
    assert '"_temp_dir"' in inspect.getsource(ray_worker.init)
