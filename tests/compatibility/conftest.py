import pytest

from tests.compatibility.archives import RELEASES, extract_archive
from tests.support.plugins import restore_registries  # noqa: F401


@pytest.fixture(scope="module")
def release_directories(tmp_path_factory):
    return {release: extract_archive(release, tmp_path_factory.mktemp(release)) for release in RELEASES}
