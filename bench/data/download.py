"""Downloads into the cache, from WEAKGRAPH_MIRROR if it is set and from the upstream site otherwise."""

import errno
import os
import shutil
from pathlib import Path

from weakgraph.bench.data.source import get_mirror_directory
from weakgraph.bench.utils.cache import get_cache_directory, lock_cache_key
from weakgraph.bench.utils.errors import InputError
from weakgraph.bench.utils.hashing import hash_json


def fetch_file(mirror_path: str, upstream_url: str, sha256: str | None) -> Path:
    """Download a file unless it is cached. The file is written atomically, after its hash is verified.

    Args:
        mirror_path: The file's path relative to the mirror and to the download cache.
        upstream_url: The URL to use if there is no mirror.
        sha256: The expected hash, or None to accept any content.

    Returns:
        The path of the cached file.
    """
    import pooch

    mirror, mirror_directory = os.environ.get("WEAKGRAPH_MIRROR"), get_mirror_directory()
    if mirror_directory:
        location = str(mirror_directory / mirror_path)
    else:
        location = f"{mirror.rstrip('/')}/{mirror_path}" if mirror else upstream_url
    target = get_cache_directory() / "downloads" / mirror_path
    pooch.get_logger().setLevel("WARNING")
    try:
        with lock_cache_key(hash_json("download", mirror_path)):
            pooch.retrieve(
                location,
                sha256,
                target.name,
                target.parent,
                downloader=_copy_file if mirror_directory else None,
            )
    except (OSError, ValueError) as error:
        advice = (
            "Check WEAKGRAPH_MIRROR" if mirror else "Set WEAKGRAPH_MIRROR to a directory or URL that has it"
        )
        if _is_cache_error(error):
            advice = f"Make {get_cache_directory()} writable, with free space, or set WEAKGRAPH_CACHE"
        raise InputError(
            f"Could not fetch {mirror_path} from {location}: {_describe_error(error)}. {advice}."
        ) from error
    return target


def _is_cache_error(error: Exception) -> bool:
    return isinstance(error, OSError) and (
        error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EROFS)
        or str(error.filename).startswith(str(get_cache_directory()))
        or (isinstance(error, PermissionError) and error.filename is None)
    )


def _copy_file(source: str, target: str, _: object) -> None:
    shutil.copyfile(source, target)


def _describe_error(error: Exception) -> str:
    import requests

    if isinstance(error, requests.HTTPError) and error.response is not None:
        return f"the server returned HTTP status {error.response.status_code}"
    if isinstance(error, requests.ConnectionError | requests.Timeout):
        return "the server could not be reached"
    if isinstance(error, OSError):
        return error.strerror or str(error)
    return str(error).split(". Deleted")[0]
