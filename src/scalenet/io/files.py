"""Opening a user's files: plain or compressed, within the limits."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from zipfile import BadZipFile, ZipFile

import chardet
import pyarrow as pa

from scalenet.errors import InputError
from scalenet.io.limits import LIMITS, check_limit

_COMPRESSED = (".gz", ".bz2", ".zst")
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")


def file_format(path: Path) -> str:
    """The suffix that names the format: `.csv` for `edges.CSV.gz`."""
    return (Path(path.stem) if path.suffix in _COMPRESSED else path).suffix.lower()


def check_file(path: Path) -> None:
    if not path.exists():
        raise InputError(f"The file {path} does not exist.")
    if path.is_dir():
        raise InputError(f"{path} is a folder, where a file is needed.")
    if path.is_file() and path.stat().st_size == 0:
        raise InputError(f"{path} is empty.")


@contextmanager
def opened_archive(path: Path) -> Iterator[ZipFile]:
    """Refuses a zip container (zip, npz, xlsx) that is damaged or unpacks past the limit."""
    try:
        with ZipFile(path) as archive:
            unpacked = sum(member.file_size for member in archive.infolist())
            check_limit("bytes once unpacked", unpacked, path.name)
            yield archive
    except (BadZipFile, OSError, zlib.error, EOFError) as error:
        raise InputError(f"{path.name} is not a whole {path.suffix[1:]} file: {error}.") from None


def read_bytes(path: Path) -> bytes:
    check_file(path)
    try:
        if path.suffix not in _COMPRESSED:
            check_limit("bytes once unpacked", path.stat().st_size, path.name)
            raw = path.read_bytes()
            if len(raw) > LIMITS["rows"]:
                check_limit("rows", raw.count(b"\n"), path.name)
            return raw
        # Measured first, so that a file past the limit never fills the memory.
        with pa.input_stream(path) as stream:
            unpacked = rows = 0
            while piece := stream.read(1 << 22):
                unpacked, rows = unpacked + len(piece), rows + piece.count(b"\n")
                check_limit("rows", rows, f"The start of {path.name}")
                check_limit("bytes once unpacked", unpacked, f"The start of {path.name}")
        with pa.input_stream(path) as stream:
            return bytes(stream.read(unpacked))
    except OSError as error:
        raise InputError(f"Could not read {path}: {error.strerror or error}.") from None


def read_text(path: Path) -> str:
    raw = read_bytes(path)
    found = chardet.detect(raw, include_encodings=_ENCODINGS, max_bytes=len(raw) + 1)
    try:
        return raw.decode(found["encoding"] or "undefined")
    except UnicodeError:
        raise InputError(f"{path.name} is not text in UTF-8, UTF-16 or Windows-1252.") from None
