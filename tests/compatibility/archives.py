"""The fixture archives. Each holds what a release wrote or shipped, and never changes."""

import tarfile
from pathlib import Path, PurePosixPath

FIXTURE_DIRECTORY = Path(__file__).with_name("fixtures")
RELEASES = ("0.1.0", "0.3.0")


def extract_archive(name, directory):
    with tarfile.open(FIXTURE_DIRECTORY / f"{name}.tar.xz") as archive:
        archive.extractall(directory)
    return directory


def list_saved_models(release):
    with tarfile.open(FIXTURE_DIRECTORY / f"{release}.tar.xz") as archive:
        paths = map(PurePosixPath, archive.getnames())
        return [path.parent.name for path in paths if path.name == "model.json"]
