"""Parquet files, and Arrow's tables. A long file is streamed, and need not fit in memory."""

import json
from collections.abc import Iterable
from dataclasses import replace
from errno import ENOSPC
from itertools import chain
from pathlib import Path
from tempfile import TemporaryFile, gettempdir

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow.dataset import Dataset, dataset

from scalenet.errors import InputError
from scalenet.io.files import parts_of_table
from scalenet.io.limits import check_limit, check_memory
from scalenet.io.table import Table, from_frame
from scalenet.memory import available_bytes

_ROWS_TO_STREAM = 2_000_000
_ROWS_TASTED = 200_000
# The ends, the time and the adjacency of an event always stay in memory.
_BYTES_A_STREAMED_ROW = 24
_SHARE_OF_MEMORY_FOR_NUMBERS = 1 / 4


def read_parquet(path: Path) -> Table:
    """One file or a folder of parts, whose names such as `year=2024` are columns too."""
    try:
        files = [pq.read_metadata(part) for part in parts_of_table(path)] if path.is_dir() else []
        files = files or [pq.read_metadata(path)]
        groups = [file.row_group(k) for file in files for k in range(file.num_row_groups)]
        size, rows = sum(g.total_byte_size for g in groups), sum(g.num_rows for g in groups)
        check_limit("rows", rows, path.name)
        names = files[0].schema.to_arrow_schema().names
        if rows >= _ROWS_TO_STREAM and len({*names}) == len(names):
            check_limit("bytes to stream", size, path.name)
            check_memory(_BYTES_A_STREAMED_ROW * rows, path.name)
            cells = _streamed(_dataset(path, files), rows)
        else:
            check_limit("bytes once unpacked", size, path.name)
            check_memory(max(size, 2 * rows * len(names)), path.name)
            cells = _dataset(path, files).to_table() if path.is_dir() else _whole(path)
    except MemoryError:
        raise
    except (pa.ArrowException, OSError) as error:
        if getattr(error, "errno", None) == ENOSPC:
            raise InputError(
                f"{path.name} is unpacked into {gettempdir()}, which is full. Set TMPDIR to a "
                "folder on a larger disk."
            ) from None
        raise InputError(f"{path.name} is not a whole Parquet file: {error}") from None
    table = from_arrow(cells, path.name)
    return replace(table, frame=table.frame.set_axis(pd.RangeIndex(1, cells.num_rows + 1)))


def from_arrow(cells: pa.Table, name: str) -> Table:
    for place, field in enumerate(cells.schema):
        if pa.types.is_decimal(field.type):
            cells = cells.set_column(place, field.name, _plain(cells[place]))
    # As floats, 19-digit integers with gaps would lose digits.
    long = cells.num_rows >= _ROWS_TO_STREAM
    return from_frame(cells.to_pandas(integer_object_nulls=True, split_blocks=long), name)


def _whole(path: Path) -> pa.Table:
    with pq.ParquetFile(path) as file:  # Unlike a dataset, it allows a name twice.
        return file.read()


def _dataset(path: Path, files: list[pq.FileMetaData]) -> Dataset:
    if not path.is_dir():
        return dataset(path)
    # Arrow would drop the columns that the first part lacks.
    schemas = [file.schema.to_arrow_schema() for file in files]
    levels = parts_of_table(path)[0].relative_to(path).parent.parts
    # Polars keeps the columns of the paths in the files too.
    names = (it for level in levels if (it := level.partition("=")[0]) not in schemas[0].names)
    schemas.append(pa.schema((name, pa.string()) for name in names))
    schema = pa.unify_schemas(schemas, promote_options="permissive")
    return dataset(path, schema, partitioning="hive")


def _streamed(source: Dataset, rows: int) -> pa.Table:
    """A column at a time. Text that repeats becomes codes, and other text stays on disk, as
    numbers do if memory is short."""
    short = 8 * rows * len(source.schema) > _SHARE_OF_MEMORY_FOR_NUMBERS * available_bytes()
    columns = {}
    for name in source.schema.names:
        batches = source.to_batches(columns=[name], batch_readahead=2, fragment_readahead=1)
        chunks = (_plain(batch[0]) for batch in batches if len(batch))
        first = next(chunks)
        if pa.types.is_large_string(first.type):
            cells = _on_disk(first, chunks)
            tasted = cells[:_ROWS_TASTED]
            repeats = len(tasted.unique()) < 0.99 * len(tasted)
            columns[name] = cells.dictionary_encode().combine_chunks() if repeats else cells
        else:
            cells = pa.chunked_array([first, *chunks]).combine_chunks()
            # As text, integers with gaps keep their digits without a Python object each.
            if pa.types.is_integer(cells.type) and cells.null_count:
                cells = cells.dictionary_encode().cast(pa.dictionary(pa.int32(), pa.large_string()))
            columns[name] = _on_disk(cells) if short else cells
        pa.default_memory_pool().release_unused()
    # Of pandas' own notes the index is kept, but not the dtypes, which codes would not fit.
    if notes := source.schema.pandas_metadata:
        notes["columns"] = [it | {"numpy_type": "object"} for it in notes["columns"]]
    return pa.table(columns, metadata=notes and {"pandas": json.dumps(notes)})


def _plain(cells: pa.Array) -> pa.Array:
    """In a type for which pandas needs no Python object a cell."""
    if pa.types.is_decimal(cells.type):
        return cells.cast(pa.float64() if cells.type.scale else pa.large_string(), safe=False)
    if pa.types.is_date(cells.type):
        return cells.cast(pa.timestamp("s"))
    is_text = pa.types.is_string(cells.type) or pa.types.is_string_view(cells.type)
    return cells.cast(pa.large_string()) if is_text else cells


def _on_disk(first: pa.Array, more: Iterable[pa.Array] = ()) -> pa.ChunkedArray:
    with TemporaryFile() as file:  # The mapping keeps it, nameless, until the column is freed.
        with pa.ipc.new_stream(file, pa.schema([("", first.type)])) as writer:
            for chunk in chain([first], more):
                writer.write(pa.record_batch([chunk], [""]))
        file.flush()
        return pa.ipc.open_stream(pa.py_buffer(np.memmap(file, mode="r"))).read_all()[0]
