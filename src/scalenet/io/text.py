"""From a file's bytes to its text."""

import re
from itertools import islice
from pathlib import Path

import chardet

from scalenet.errors import InputError
from scalenet.io.files import read_bytes

# What spreadsheets save in. Given every encoding, chardet takes Western names for Thai or DOS.
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "koi8-r", "gb18030", "big5"),
    *(f"cp{page}" for page in (1250, 1251, 1252, 1253, 1254, 1255, 1256, 932, 949)),
)
# A few names are thin evidence, so the commoner of two that look alike is favoured.
_PRIOR_ODDS = {"cp1252": 3.0, "gb18030": 1.5}
_REST_OF_CELL = re.compile(rb"[\x80-\xff][^,;\t\r\n]*")
_CELLS_SEEN = 1_000


def read_text(path: Path, encoding: str | None) -> tuple[str, tuple[str, ...]]:
    """The text, and a note if it was not in UTF-8."""
    raw = read_bytes(path)
    used = encoding or _likeliest_encoding(raw)
    if used is None:
        raise InputError(f"{path.name} is not a text file.")
    try:
        # Files that were joined have a byte-order mark each.
        text = raw.decode(used).removeprefix("\ufeff").replace("\n\ufeff", "\n")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"Line {line:,} of {path.name} is not text in {used}: it has the byte "
            f"{error.object[error.start]:#x}. Mend the line, or name the right --encoding."
        ) from None
    if re.match("(?i)utf.?8|ascii", used):
        return text, ()
    return text, (f"{path.name}: read as {used}.{'' if encoding else ' --encoding sets another.'}",)


def _likeliest_encoding(raw: bytes) -> str | None:
    found = chardet.detect_all(
        _evidence(raw), ignore_threshold=True, include_encodings=_ENCODINGS, compat_names=False
    )
    best = max(found, key=lambda it: it["confidence"] * _PRIOR_ODDS.get(str(it["encoding"]), 1))
    return best["encoding"]


def _evidence(raw: bytes) -> bytes:
    """The cells that are not ASCII, which the rest of a table would drown.

    If half of them are UTF-8, the others are stray bytes rather than a sign of another encoding.
    """
    if b"\0" in raw[:4096]:
        return raw  # UTF-16 has no ASCII cells.
    found = () if raw.isascii() else islice(_REST_OF_CELL.finditer(raw), _CELLS_SEEN)
    spans = (raw[max(0, match.start() - 20) : match.end()] for match in found)
    cells = dict.fromkeys(re.split(rb"[,;\t\r\n]", span)[-1] for span in spans)
    whole = [cell for cell in cells if cell.decode(errors="ignore").encode() == cell]
    return b",name,1\n".join(whole if 2 * len(whole) >= len(cells) else cells)
