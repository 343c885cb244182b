"""Which columns are the ends of an edge."""

import numpy as np
import pandas as pd
import pytest
from graph_cases import edges_of, write

from scalenet import InputError, read_graph

N, M = 60, 400
RANDOM = np.random.default_rng(0)
ENDS = RANDOM.integers(N, size=(2, M))
OTHERS = {
    "row": np.arange(M),
    "ref": np.arange(M) + 90_000,
    "hash": [f"h{k:x}" for k in RANDOM.permutation(M)],
    "day": pd.date_range("2024-01-01", periods=M, freq="7h").strftime("%d/%m/%Y"),
    "epoch": 1_700_000_000 + RANDOM.integers(10**6, size=M),
    "money": RANDOM.random(M).round(2) * 90,
    "stars": RANDOM.integers(1, 6, M),
    "word": RANDOM.choice(["card", "cash", "wire"], M),
    "land": RANDOM.choice(["fr", "de", "it"], M),
    "land2": RANDOM.choice(["fr", "de", "it"], M),
    "item": 5000 + RANDOM.integers(90, size=M),
}


def table(layout, prefix):
    """`name:content` for each column, where the content is s, t or one of OTHERS."""
    source, target = ([f"{prefix}{k}" for k in end] for end in ENDS)
    values = {"s": source, "t": target, **OTHERS}
    names, contents = zip(*(column.rsplit(":", 1) for column in layout.split(",")), strict=True)
    frame = pd.DataFrame({k: values[it] for k, it in enumerate(contents)}).set_axis(names, axis=1)
    ends = source, target if "t" in contents else map(str, OTHERS["item"])
    return frame, set(zip(*ends, strict=True))


def read(folder, frame, prefix, with_nodes, header=True, **options):
    nodes = pd.DataFrame({"id": [f"{prefix}{k}" for k in range(N)]}) if with_nodes else None
    path = write(folder, "edges.csv", frame.to_csv(index=False, header=header))
    return read_graph(path, nodes=nodes, **options)


@pytest.mark.parametrize("with_nodes", [False, True])
@pytest.mark.parametrize("prefix", ["", "acc"])
@pytest.mark.parametrize(
    "layout",
    [
        "to_user:t,from_user:s",
        "date:day,payee:t,payer:s",
        "txn_id:ref,account_id:s,counterparty_id:t,amount:money",
        "txn_id:row,account_id:s,counterparty_id:t",
        "reference:hash,when:day,who:s,channel:word,whom:t",
        "posted:epoch,a:s,b:t,c:stars",
        ":START_ID(User):s,role:word,:END_ID(User):t,:TYPE:land",
        "start_time:epoch,end_time:epoch,start_station:s,end_station:t",
        "step:stars,type:word,nameDest:t,oldbalanceOrg:money,nameOrig:s",
        "dst_ip:t,dst_port:stars,src_ip:s,src_port:item",
        "source:word,from:s,to:t",
        "head:s,relation:word,tail:t",
        "user:s,friend:t,from:day,to:day",
        "target_account:t,source_id:s,weight:stars",
        "userId:s,movieId:item,rating:stars,timestamp:epoch",
        ":row,user:s,item:item",
        "kind:word,source:s,target:item",
    ],
)
def test_names_then_values_find_the_ends(tmp_path, layout, prefix, with_nodes):
    frame, edges = table(layout, prefix)
    found = edges_of(read(tmp_path, frame, prefix, with_nodes))
    assert {(source, target.rpartition(":")[2]) for source, target in found} == edges


@pytest.mark.parametrize("prefix", ["", "acc"])
@pytest.mark.parametrize(
    "layout",
    [
        "Timestamp:day,From Bank:land,Account:s,To Bank:land2,Account:t",
        "a:s,b:t,from_country:land,to_country:land2",
        "src_mac:land,dst_mac:land2,src_ip:s,dst_ip:t",
    ],
)
def test_a_rival_pair_is_settled_by_the_node_table_or_the_user(tmp_path, layout, prefix):
    frame, edges = table(layout, prefix)
    assert set(edges_of(read(tmp_path, frame, prefix, with_nodes=True))) == edges
    # Without it, the finer pair is the only one that may be taken.
    try:
        found = set(edges_of(read(tmp_path, frame, prefix, with_nodes=False)))
    except InputError as error:
        found = edges if "--source and --target" in str(error) else error
    assert found == edges


@pytest.mark.parametrize("with_nodes", [False, True])
@pytest.mark.parametrize(
    "layout",
    [
        "reference:hash,account:s,amount:money",
        "txn_id:ref,account:s,amount:money",
        "date:day,account:s,channel:word",
        "user:s,shop:item,home:land,abroad:land2",
        "a:s,b:t,c:t,amount:money",
    ],
)
def test_what_nothing_settles_is_asked(tmp_path, layout, with_nodes):
    frame, _ = table(layout, "acc")
    with pytest.raises(InputError, match="Name them with --source and --target"):
        read(tmp_path, frame, "acc", with_nodes)


@pytest.mark.parametrize("with_nodes", [False, True])
@pytest.mark.parametrize(
    ("layout", "prefix"),
    [
        (":s,:t,:stars", ""),
        (":s,:item,:stars,:epoch", ""),
        (":s,:t,:money,:day", "acc"),
        (":s,:word,:t", "acc"),
        (":day,:s,:t", "acc"),
        (":s,:t,:word", "acc"),
    ],
)
def test_lists_without_a_header(tmp_path, layout, prefix, with_nodes):
    frame, edges = table(layout, prefix)
    assert set(edges_of(read(tmp_path, frame, prefix, with_nodes, header=False))) == edges


def test_a_leading_number_without_a_header_is_not_taken_for_a_source(tmp_path):
    frame, edges = table(":ref,:s,:t", "")
    assert set(edges_of(read(tmp_path, frame, "", with_nodes=True, header=False))) == edges
    with pytest.raises(InputError, match="--source and --target"):
        read(tmp_path, frame, "", with_nodes=False, header=False)


def test_one_end_that_is_given_finds_the_other(tmp_path):
    frame, edges = table("when:day,a:t,note:word,b:s", "acc")
    assert set(edges_of(read(tmp_path, frame, "acc", False, source="b"))) == edges
    assert set(edges_of(read(tmp_path, frame, "acc", True, target="a"))) == edges


def test_ids_that_look_like_fractions_are_ends(tmp_path):
    for header in ("", "source,target,weight\n"):
        text = header + "0704.0001,0704.0002,1\n0704.0002,0705.1,2\n"
        assert ("0704.0002", "0705.1") in edges_of(read_graph(write(tmp_path, "e.csv", text)))


@pytest.mark.parametrize("with_nodes", [False, True])
@pytest.mark.parametrize("names", [("start1", "end1"), ("start_pos", "end_pos"), ("from", "to")])
def test_a_range_after_the_nodes_is_not_an_edge(tmp_path, names, with_nodes):
    frame, edges = table("gene_a:s,gene_b:t", "g")
    frame[names[0]], frame[names[1]] = OTHERS["epoch"], OTHERS["epoch"] + OTHERS["item"]
    assert set(edges_of(read(tmp_path, frame, "g", with_nodes))) == edges


@pytest.mark.parametrize("with_nodes", [False, True])
@pytest.mark.parametrize(
    "layout", ["from_port:s,to_port:t,tons:money", "to_currency:t,from_currency:s,rate:money"]
)
def test_ports_and_currencies_may_be_the_nodes(tmp_path, layout, with_nodes):
    frame, edges = table(layout, "x")
    assert set(edges_of(read(tmp_path, frame, "x", with_nodes))) == edges
