import gzip

import pandas as pd
import pytest
from graph_cases import edges_of, labels_of, write

from scalenet import InputError, read_graph
from scalenet.io.limits import LIMITS
from scalenet.io.sources import read_table

EDGES = "source,target\n#tag,C#\nC#,José\nJosé,#tag\nZoë,C#\n"
NODES = "id,topic,age\n#tag,NA,1\nC#,None,2\nJosé,NA,3\nZoë,,4\n"
SPELLINGS = {
    "clean": lambda text: text,
    "semicolons": lambda text: text.replace(",", ";"),
    "tabs": lambda text: text.replace(",", "\t"),
    "bars": lambda text: text.replace(",", "|"),
    "spaces after commas": lambda text: text.replace(",", ", "),
    "quoted": lambda text: '"' + text.replace(",", '","').replace("\n", '"\n"')[:-1],
    "quoted and spaced": lambda text: SPELLINGS["quoted"](text).replace(",", ", "),
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "no last newline": str.rstrip,
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "windows-1252": lambda text: text.encode("cp1252"),
    "comments": lambda text: f'# made by "us, today\n#\n#more\n# a,b\n{text}',
    "commented header": lambda text: f"# {text}",
    "title": lambda text: f"Our export of the graph\n\n{text}",
    "padded title": lambda text: f"Export,,\n,,\n{text}",
    "title with commas": lambda text: f"Monday, 3 May, 2027, noon\n{text}",
    "empty rows": lambda text: "\n" + text.replace("\n", "\n\n,\n"),
    "trailing separator": lambda text: text.replace("\n", ",\n"),
    "trailing separator on rows": lambda text: text.replace("\n", ",\n").replace(",\n", "\n", 1),
    "joined files": lambda text: text + text,
}


def assert_is_the_graph(graph):
    assert list(graph.ids) == ["#tag", "C#", "José", "Zoë"]
    assert {*edges_of(graph)} == {("#tag", "C#"), ("C#", "José"), ("José", "#tag"), ("Zoë", "C#")}
    assert labels_of(graph) == {"#tag": "NA", "C#": "None", "José": "NA"}
    assert graph.columns.astype(int).to_dict("list") == {"age": [1, 2, 3, 4]}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_same_graph(tmp_path, spelling):
    edges = write(tmp_path, "edges.csv", SPELLINGS[spelling](EDGES))
    nodes = write(tmp_path, "nodes.csv", SPELLINGS[spelling](NODES))
    assert_is_the_graph(read_graph(edges, nodes=nodes, label="topic"))


@pytest.mark.parametrize("suffix", ["csv.gz", "parquet", "xlsx"])
def test_every_format_gives_the_same_graph(tmp_path, suffix):
    paths = []
    for name, text in (("edges", EDGES), ("nodes", NODES)):
        frame = pd.read_csv(write(tmp_path, f"{name}.txt", text), keep_default_na=False)
        save = {"parquet": frame.to_parquet, "xlsx": frame.to_excel}.get(suffix, frame.to_csv)
        paths.append(tmp_path / f"{name}.{suffix}")
        save(paths[-1], index=False)
    assert_is_the_graph(read_graph(paths[0], nodes=paths[1], label="topic"))


def test_one_workbook_may_hold_both_tables(tmp_path):
    path = tmp_path / "graph.xlsx"
    with pd.ExcelWriter(path) as book:
        for name, text in (("Nodes", NODES), ("Edges", EDGES)):
            frame = pd.read_csv(write(tmp_path, "table.csv", text), keep_default_na=False)
            frame.to_excel(book, sheet_name=name, index=False, startrow=2, startcol=1)
    assert_is_the_graph(read_graph(path, nodes=path, label="topic"))


@pytest.mark.parametrize(
    "text",
    [
        "1 20\n20 300\n300 1\n",
        "  1    20\n 20   300 \r\n300     1",
        "# a graph\n# From To\n1 20\n# midway\n20 300\n300\t1\n",
        "# Nodes: 3 Edges: 3\n# FromNodeId\tToNodeId\n1\t20\n20\t300\n300\t1\n",
        "A small graph\nsource  target\n1  20\n20  300\n300  1\n",
        "1 20 0,5\n20 300 1,5\n300 1 2,5\n",
        "1,20,2020-01-01 10:00\n20,300,2020-01-02 11:00\n300,1,2020-01-03 12:00\n",
        "Report, 2020\npayer,payee\n1,20\n20,300\n300,1\n",
        "My graph of things\nu v\n1 20\n20 300\n300 1\n",
        "1,20\n20,300\n300,1\n",
        "1;20;0,5\n20;300;1,5\n300;1;2,5\n",
    ],
)
def test_numbered_edge_lists(tmp_path, text):
    graph = read_graph(write(tmp_path, "edges.txt", text))
    assert set(edges_of(graph)) == {("1", "20"), ("20", "300"), ("300", "1")}


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize("header", ["", "source,target\n", "source id,target id\n"])
def test_spaces_inside_ids_are_not_separators(tmp_path, separator, header):
    text = header + "Ann Lee,Bo Ray\nBo Ray,Cy O'Day\nCy O'Day,Ann Lee\n"
    graph = read_graph(write(tmp_path, "edges.csv", text.replace(",", separator)))
    assert sorted(graph.ids) == ["Ann Lee", "Bo Ray", "Cy O'Day"]


def test_an_accent_far_into_a_file_is_decoded(tmp_path):
    text = "source,target\n" + "ann,bo\n" * 40_000 + "bo,José\n"
    assert "José" in read_graph(write(tmp_path, "edges.csv", text.encode("cp1252"))).ids


def test_long_texts_do_not_decide_the_separator(tmp_path):
    text = "some words; and more\n" * 300
    table = read_table(write(tmp_path, "t.csv", f'id,text\na,"{text}"\nb,"{text}"\n'))
    assert table.frame.to_dict("list") == {"id": ["a", "b"], "text": [text.strip()] * 2}


@pytest.mark.parametrize("short_row", ["", "7\n"])
def test_a_file_of_many_blocks_reads_as_one_of_a_single_block(tmp_path, monkeypatch, short_row):
    rows = "".join(f'{k},"x\n{k}"\n' for k in range(500))
    path = write(tmp_path, "t.csv", f"a,b\n{rows}{short_row}{rows}")
    whole = read_table(path).frame
    monkeypatch.setattr("scalenet.io.delimited._BLOCK_BYTES", 256)
    pd.testing.assert_frame_equal(read_table(path).frame, whole)
    assert len(whole) == 1000 + bool(short_row)


def test_quoted_cells_and_short_rows_keep_their_row_numbers(tmp_path):
    table = read_table(write(tmp_path, "t.csv", 'a,b\n1,"x, ""y""\nz"\n\n2\n3,w\n4,v\n'))
    assert table.frame["b"].fillna("gap").to_dict() == {2: 'x, "y"\nz', 4: "gap", 5: "w", 6: "v"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("\n \n# nothing\n", "is empty"),
        ("source,target\n", "no edges and no nodes"),
        ("source\na\nb\n", "fewer than two columns"),
        ("source,target\na,b\n\nc,\n", "Row 4 of edges.csv has no target"),
        ("source,target\na,b\nc,d,e\nf,g\n", "Row 3 of edges.csv has more cells"),
        ("1,2\n2,3\n3,4,5\n4,1\n", "Row 3 of edges.csv has more cells"),
        ("source,target\n" + "a,b\n" * 300 + "c,d,e\n", "Row 302 of edges.csv has more cells"),
        ('source,target\na,b\nc,"d\ne,f\ng,h\n', "Row 3 of edges.csv has a quote"),
        (
            "source,target,target\na,b,c\n",
            r"--target: it has 'source', 'target \(2\)', 'target \(3\)'",
        ),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "not .*text"),
        ("source,target\na,b\0\nb,c\n", "not .*text"),
    ],
    ids=range(12),
)
def test_broken_tables_name_the_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read_graph(write(tmp_path, "edges.csv", content))


@pytest.mark.parametrize("suffix", ["csv.gz", "parquet", "xlsx", "npz", "graphml", "gml", "pkl"])
def test_damaged_files_are_refused(tmp_path, suffix):
    with pytest.raises(InputError, match=f"edges.{suffix}"):
        read_graph(write(tmp_path, f"edges.{suffix}", gzip.compress(EDGES.encode())[:30]))


@pytest.mark.parametrize(
    ("limit", "value"),
    [
        ("nodes", 3),
        ("edges", 3),
        ("rows", 3),
        ("classes", 1),
        ("columns", 2),
        ("bytes in one field", 5),
        ("bytes once unpacked", 20),
    ],
)
def test_limits(tmp_path, monkeypatch, limit, value):
    monkeypatch.setitem(LIMITS, limit, value)
    edges = write(tmp_path, "edges.csv.gz", gzip.compress(EDGES.encode()))
    with pytest.raises(InputError, match=f"{limit}, and the limit is {value}"):
        read_graph(edges, nodes=write(tmp_path, "nodes.csv", NODES), label="topic")


@pytest.mark.parametrize("size", [2_000_000, 5_000_000])
def test_a_huge_field_is_refused(tmp_path, size):
    with pytest.raises(InputError, match="bytes in one field"):
        read_graph(write(tmp_path, "edges.csv", f"source,target\na,{'b' * size}\nc,d\n"))


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_table_that_cannot_fit_in_memory_is_refused_before_it_is_parsed(
    tmp_path, monkeypatch, suffix
):
    monkeypatch.setattr("scalenet.io.limits.available_bytes", lambda: 1000)
    monkeypatch.setattr("scalenet.io.limits._NEGLIGIBLE_BYTES", 0)
    frame = pd.DataFrame({"source": 1, "target": 2}, range(100 if suffix == "csv" else 300))
    getattr(frame, f"to_{suffix}")(path := tmp_path / f"edges.{suffix}", index=False)
    with pytest.raises(InputError, match=f"Reading edges.{suffix} takes at least"):
        read_graph(path)


def test_running_out_of_memory_is_an_input_error(tmp_path, monkeypatch):
    monkeypatch.setattr("scalenet.io.assembly.build_adjacency", lambda *_: bytearray(1 << 60))
    with pytest.raises(InputError, match="not enough memory"):
        read_graph(write(tmp_path, "edges.csv", EDGES))
