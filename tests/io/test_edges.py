import pandas as pd
import pytest
from graph_cases import edges_of, write

from scalenet import InputError, read_graph


def read(folder, text, **options):
    return read_graph(write(folder, "edges.csv", text), **options)


@pytest.mark.parametrize(
    "header", ["Source,Target", " FROM , to ", "src,DST", "id_1,id_2", "FromNodeId,ToNodeId"]
)
def test_ends_are_found_by_name_in_any_order(tmp_path, header):
    source, target = header.split(",")
    graph = read(tmp_path, f"when,{target},{source}\n2020,b,a\n")
    assert edges_of(graph) == {("a", "b"): 1}
    assert f"from column {source.strip()!r} to {target.strip()!r}" in graph.notes[0]


@pytest.mark.parametrize(
    "text",
    [
        "payer,payee\n1,2\n2,3\n",
        ",payer,payee\n0,1,2\n1,2,3\n",
        "#,payer,payee\n1,1,2\n2,2,3\n",
        "edge_id,payer,payee,sum\n7,1,2,5\n8,2,3,5\n",
    ],
)
def test_a_row_key_is_passed_over(tmp_path, text):
    assert set(edges_of(read(tmp_path, text))) == {("1", "2"), ("2", "3")}


def test_options_name_the_ends(tmp_path):
    text = "payee,payer\nb,a\nd,c\n"
    assert set(edges_of(read(tmp_path, text, source="payer"))) == {("a", "b"), ("c", "d")}
    assert set(edges_of(read(tmp_path, "1 2\n", source=2, target=1))) == {("2", "1")}
    with pytest.raises(InputError, match="Did you mean 'payer'"):
        read(tmp_path, text, source="payr")


@pytest.mark.parametrize(
    "text",
    [
        "alice,bob\nbob,cy\n",
        "alice,bob\n",
        "0,1\n2,3\n",
        "n1,n2\nn3,n4\n",
        "node1,node2\nnode2,x\n",
    ],
)
def test_the_first_edge_is_kept_without_a_header(tmp_path, text):
    assert set(edges_of(read(tmp_path, text))) == {tuple(line.split(",")) for line in text.split()}


def test_an_ambiguous_first_row_names_the_option(tmp_path):
    text = "alice,bob\ncy,di\n"
    with pytest.raises(InputError, match="--no-edge-header"):
        read(tmp_path, text)
    assert read(tmp_path, text, edge_header=False).n_edges == 2
    assert read(tmp_path, text, edge_header=True).n_edges == 1


@pytest.mark.parametrize(("ids", "n_edges"), [("alice bob cy di", 2), ("cy di", 1)])
def test_the_node_table_settles_an_ambiguous_first_row(tmp_path, ids, n_edges):
    nodes = pd.DataFrame({"age": 3, "id": ids.split()})
    assert read(tmp_path, "alice,bob\ncy,di\n", nodes=nodes).n_edges == n_edges


def test_ids_are_returned_as_typed(tmp_path):
    ids = ["007", "7", "NA", "null", "1e3", "1000", "é", "=1+1", "<script>", "a|b"]
    ids += ["1234567890123456789", "1234567890123456788"]
    assert list(read(tmp_path, "src,dst\n" + "".join(f"{i},7\n" for i in ids)).ids) == ids


def test_repeats_are_merged_and_loops_kept_and_both_counted(tmp_path):
    text = "source,target,w\na,b,2\na,b,3\nb,b,4\nb,a,0\n"
    plain, weighted = read(tmp_path, text), read(tmp_path, text, weight="w")
    assert edges_of(plain) == {("a", "b"): 1, ("b", "b"): 1, ("b", "a"): 1}
    assert edges_of(weighted) == {("a", "b"): 5, ("b", "b"): 4}
    assert "Repeated edges merged: 1 (a path counts each once)." in plain.notes
    assert "Self-loops kept: 1." in plain.notes
    assert "Edges of weight 0 left out: 1." in weighted.summary()


def test_reversed_and_undirected_edges(tmp_path):
    text = "source;target;w\na;b;0,5\nb;a;2\nb;c;1.000,5\n"
    turned = edges_of(read(tmp_path, text, weight="w", reverse=True))
    assert turned == {("b", "a"): 0.5, ("a", "b"): 2, ("c", "b"): 1000.5}
    both = edges_of(read(tmp_path, text, weight="w", undirected=True))
    assert both == {("a", "b"): 2, ("b", "a"): 2, ("b", "c"): 1000.5, ("c", "b"): 1000.5}


@pytest.mark.parametrize("weight", ["-1", "inf", "nan", "", "heavy", '"1,234"'])
def test_a_bad_weight_names_its_row(tmp_path, weight):
    with pytest.raises(InputError, match=r"Row 4 of edges\.csv"):
        read(tmp_path, f"# note\nsource,target,w\na,b,1\nb,c,{weight}\n", weight="w")
