from tests.support.plugins import restore_registries  # noqa: F401
