"""Whatever the bytes, a reader gives a graph or an InputError."""

import os
import random
from contextlib import suppress
from pathlib import Path

import pytest
from graph_cases import write

from scalenet import InputError, read_graph

ROUNDS = int(os.environ.get("SCALENET_FUZZ_ROUNDS", "150"))
NAMES = "source target id y from to label split train_mask test_mask Type Undirected a b c"
VALUES = "0 1 2 3 1.0 -1 0.5 1e+05 1e999 NA # % // {} [1,2] 2020-01-01 10:00 é ² \\ ' train"
AWKWARD = (
    "",
    "",
    " ",
    '"',
    '"a"',
    '"a,b"',
    '\\"',
    "a b",
    "{'weight': 1}",
    "id (2)",
    "\0",
    "9" * 30,
)
CELLS = [*NAMES.split(), *VALUES.split(), *AWKWARD]
OPTIONS = {
    "label": ["y", 2, "last"],
    "weight": ["weight", 3],
    "source": [1, "a"],
    "id": [1, "id"],
    "split_column": ["split", "train_mask"],
    "unlabelled": ["NA", ""],
    "edge_header": [True, False],
    "node_header": [True, False],
}


def random_table(draw):
    width, separator = draw.randint(1, 5), draw.choice([",", ",", ";", "\t", " ", "|", ", "])
    cells = (
        draw.sample(CELLS, draw.randint(1, 8)) + draw.choice([[], ["0", "1", "2"], ["a", "b"]]) * 6
    )
    rows = [draw.choices(draw.choice([CELLS[:15], CELLS, cells]), k=width)]
    for _ in range(draw.randint(0, 7)):
        rows.append(draw.choices(cells, k=max(0, width + draw.choice([0] * 12 + [-1, 1, -9]))))
    text = draw.choice(["\n", "\r\n", "\r"]).join(map(separator.join, rows))
    return text.encode(draw.choice(["utf-8"] * 6 + ["utf-16", "cp1252"]))


def test_headers_and_dialects(tmp_path):
    read = 0
    for seed in range(ROUNDS):
        draw = random.Random(seed)
        roles = ["data", *draw.choice([[], [], ["nodes"], ["labels"], ["nodes", "labels"]])]
        files = {role: write(tmp_path, f"{role}.csv", random_table(draw)) for role in roles}
        if roles[1:] and draw.random() < 0.6:
            write(tmp_path, "data.csv", "source,target\n0,1\n1,2\na,b\n"[: draw.choice([22, 26])])
        options = {k: draw.choice(OPTIONS[k]) for k in draw.sample([*OPTIONS], draw.randint(0, 2))}
        with suppress(InputError):
            read += read_graph(**files, **options).n_nodes > 0
    assert read > ROUNDS / 30


@pytest.mark.parametrize(
    "path", sorted(Path(__file__).parent.glob("cases/*/g.*")), ids=lambda it: it.parent.name
)
def test_damaged_graph_files(tmp_path, path):
    outcomes = set()
    for seed in range(ROUNDS // 5):
        draw, raw = random.Random(seed), bytearray(path.read_bytes())
        start = draw.randrange(len(raw))
        raw[start : start + draw.choice([0, 1, 5, 999])] = draw.choice(CELLS).encode()
        try:
            outcomes.add(read_graph(write(tmp_path, path.name, bytes(raw))).n_nodes)
        except InputError as error:
            outcomes.add(str(error))
    assert outcomes - {0}
