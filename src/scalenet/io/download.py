"""The download cache of named datasets."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import pooch

from scalenet.errors import InputError
from scalenet.io.atomic import user_path

CACHE_VARIABLE = "SCALENET_DATA"


@dataclass(frozen=True)
class Remote:
    url: str
    sha256: str | None = None

    @property
    def file_name(self) -> str:
        return self.url.rpartition("/")[2]


def cache_folder(dataset: str) -> Path:
    return user_path(os.environ.get(CACHE_VARIABLE) or pooch.os_cache("scalenet")) / dataset


@contextmanager
def fetched(dataset: str, *remotes: Remote) -> Iterator[list[Path]]:
    """The cached copies, to be read in the block. With no checksum, that is a download's check."""
    unchecked = [cache_folder(dataset) / it.file_name for it in remotes if not it.sha256]
    new = [path for path in unchecked if not path.exists()]
    paths = [fetch(dataset, remote) for remote in remotes]
    try:
        yield paths
    except BaseException as error:
        for path in new:
            path.unlink()
        if not unchecked or not isinstance(error, ValueError | LookupError | TypeError):
            raise
        advice = "It was not kept: try again" if new else "Delete it to download it again"
        raise InputError(f"{unchecked[0]} could not be read. {advice}. ({error})") from None


def fetch(dataset: str, remote: Remote) -> Path:
    """The cached copy of a dataset's file, downloaded first if need be.

    A file enters the cache only once it is whole and has passed its checks.
    """
    folder = cache_folder(dataset)
    checksum = remote.sha256 and f"sha256:{remote.sha256}"
    try:
        return Path(pooch.retrieve(remote.url, checksum, remote.file_name, folder, None, _download))
    except (OSError, ValueError) as error:
        with suppress(OSError):
            folder.rmdir()
        raise InputError(
            f"Could not download {remote.url} ({error}). Put the file in {folder} yourself, "
            f"or set {CACHE_VARIABLE} to another cache."
        ) from None


def _download(url: str, output_file: str, registry: object) -> None:
    pooch.HTTPDownloader()(url, output_file, registry)
    with Path(output_file).open("rb") as file:
        start = file.read(1024).removeprefix(b"\xef\xbb\xbf").lstrip()
    # Proxies and login walls answer with status 200, and not every file has a known checksum.
    if not start or start.startswith(b"<"):
        raise ValueError("the server sent an HTML or empty page in place of the data")
