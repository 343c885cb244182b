"""Opening a user's files: plain, compressed, zipped or in parts, within the limits."""

import lzma
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from zipfile import BadZipFile, ZipFile

import pyarrow as pa

from scalenet.errors import InputError
from scalenet.io.limits import LIMITS, check_limit, check_memory

NETWORK_FORMATS = {
    ".graphml": "GraphML",
    ".gexf": "GEXF",
    ".gml": "GML",
    ".json": "node-link",
    ".sif": "SIF",
    ".adjlist": "adjacency list",
    ".pajek": "Pajek",
    ".metis": "METIS",
    ".dot": "DOT",
    ".dimacs": "DIMACS",
}

_COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd", ".xz": "xz"}
# How a file starts, for formats that are often saved as .txt, .xml or without a suffix.
_SIGNATURES = {
    ".parquet": rb"PAR1\x15",
    ".mtx": rb"%%MatrixMarket",
    ".graphml": rb"<.*<graphml|<graphml",
    ".gexf": rb"<.*<gexf|<gexf",
    ".gml": rb"((Creator|Version|#)[^\n]*\n\s*)*graph\s*\[",
    ".jsonl": rb'\{\s*"[^\n]*\}\s*\n\{\s*"',
    ".pajek": rb"(?i:(%[^\n]*\n\s*)*\*(vertices|network)\s)",
    ".dot": rb"(strict )?(di)?graph[^\n,;\t]*\{",
    ".dimacs": rb"(c\b[^\n]*\n)*p \w+ \d+ \d+",
}
_PART_NUMBER = re.compile(r"[0-9a-f-]{8,}|\d+")


def file_format(path: Path) -> str:
    """The suffix that names the format: `.csv` for `edges.CSV.gz`, or for a folder of its parts."""
    if path.is_dir():
        return next(map(file_format, parts_of_table(path)), "")
    if path.is_file():  # A pipe can be read only once.
        with opened(path) as stream:
            start = stream.read(2048).removeprefix(b"\xef\xbb\xbf").lstrip()
        for suffix, signature in _SIGNATURES.items():
            if re.match(signature, start, re.DOTALL):
                return suffix
    return named_format(path)


def named_format(path: Path) -> str:
    return (Path(path.stem) if path.suffix.lower() in _COMPRESSIONS else path).suffix.lower()


def visible_entries(folder: Path) -> list[Path]:
    """Without what macOS, Office and Spark leave beside the data."""
    hidden = re.compile(r"[.~]|__MACOSX|_(SUCCESS|(common_)?metadata|committed|started)")
    return sorted(path for path in folder.iterdir() if not hidden.match(path.name))


def parts_of_table(folder: Path) -> list[Path]:
    """The files of one table that Spark, Dask or Arrow wrote in parts; none for another folder."""
    entries = visible_entries(folder)
    if entries and all(entry.is_dir() and "=" in entry.name for entry in entries):
        return [part for entry in entries for part in parts_of_table(entry) or _files_in(entry)]
    numbered = all(entry.is_file() and re.search(r"\d", entry.name) for entry in entries)
    names = {_PART_NUMBER.sub("", entry.name) for entry in entries}
    if not numbered or len(names) != 1:
        return []
    # Two text files such as graph1.csv and graph2.csv may be two graphs.
    is_part = named_format(entries[0]) in (".parquet", ".pq") or entries[0].name.startswith("part")
    return entries if is_part else []


def _files_in(folder: Path) -> list[Path]:
    return [entry for entry in visible_entries(folder) if entry.is_file()]


def check_file(path: Path) -> None:
    if not path.exists():
        raise InputError(f"The file {path} does not exist.")
    if path.is_dir() and not parts_of_table(path):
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
    except (BadZipFile, OSError, zlib.error, lzma.LZMAError, EOFError) as error:
        raise InputError(f"{path.name} is not a whole {path.suffix[1:]} file: {error}.") from None


@contextmanager
def unzipped(path: Path) -> Iterator[Path]:
    """The one file that a zip holds, or a folder of its files. Any other path is itself."""
    if path.suffix.lower() != ".zip" or not path.is_file():
        yield path
        return
    with TemporaryDirectory() as scratch:
        inner = Path(scratch, path.name)
        inner.mkdir()
        with opened_archive(path) as archive:
            try:
                archive.extractall(inner)
            except RuntimeError as error:  # A password, or a compression that Python lacks.
                raise InputError(f"Unzip {path.name} first: {error}.") from None
        while inner.is_dir() and not parts_of_table(inner):
            if len(entries := visible_entries(inner)) != 1:
                break
            inner = entries[0]
        yield inner


@contextmanager
def opened(path: Path) -> Iterator[Any]:
    compression = _COMPRESSIONS.get(path.suffix.lower())
    try:
        raw = lzma.open(path) if compression == "xz" else path.open("rb")  # noqa: SIM115
        with raw if compression in (None, "xz") else pa.input_stream(raw, compression) as stream:
            yield stream
    except (OSError, EOFError, lzma.LZMAError) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"Could not read {path}: {reason}.") from None


def read_bytes(path: Path) -> bytes:
    """A file, or the parts of a table one after another."""
    check_file(path)
    parts = parts_of_table(path) if path.is_dir() else [path]
    if any(part.parent != path.parent and part.parent != path for part in parts):
        raise InputError(f"{path.name} is partitioned by a column, which only Parquet can be.")
    # Measured first, so that a file past the limit never fills the memory.
    size = rows = 0
    for part in parts:
        if part.suffix.lower() not in _COMPRESSIONS:
            size += part.stat().st_size
            check_limit("bytes once unpacked", size, path.name)
            continue
        with opened(part) as stream:
            while piece := stream.read(1 << 22):
                size, rows = size + len(piece), rows + piece.count(b"\n")
                check_limit("rows", rows, f"The start of {path.name}")
                check_limit("bytes once unpacked", size, f"The start of {path.name}")
    check_memory(2 * size, path.name)  # As bytes and as text.
    raw = b"\n".join(map(_whole, parts))
    if len(raw) > LIMITS["rows"]:
        check_limit("rows", raw.count(b"\n"), path.name)
    return raw


def _whole(path: Path) -> bytes:
    with opened(path) as stream:
        return bytes(stream.read())
