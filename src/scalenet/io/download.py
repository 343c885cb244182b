"""The download cache of named datasets."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pooch

from scalenet.errors import InputError

CACHE_VARIABLE = "SCALENET_DATA"


@dataclass(frozen=True)
class Remote:
    url: str
    sha256: str | None = None

    @property
    def file_name(self) -> str:
        return self.url.rpartition("/")[2]


def cache_folder(dataset: str) -> Path:
    return Path(os.environ.get(CACHE_VARIABLE) or pooch.os_cache("scalenet")).expanduser() / dataset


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
