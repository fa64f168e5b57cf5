"""Atomic replacement of files."""

import os
from pathlib import Path


def replace_files(contents: dict[Path, bytes]) -> None:
    """Write all `contents` to temporary files before renaming any, so that a full disk replaces none."""
    temporary_paths = {path: path.with_name(f".{path.name}.partial") for path in contents}
    try:
        for path, content in contents.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            with temporary_paths[path].open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
        for path, temporary_path in temporary_paths.items():
            temporary_path.replace(path)
    finally:
        for temporary_path in filter(Path.exists, temporary_paths.values()):
            temporary_path.unlink()


def write_atomically(path: Path, content: bytes) -> None:
    """Write `content` to `path`. After a crash or a full disk, the file is either old or complete."""
    replace_files({path: content})
