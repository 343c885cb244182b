import numpy as np
import pandas as pd
import pytest
from toy_logs import day, labelled

from scalenet import InputError, NodeClassifier, read_graph
from scalenet.cli.main import main


def ratings(names=("user_id", "item_id")):
    """Users of one class rate the even items. Both kinds are numbered from 0."""
    rng = np.random.default_rng(0)
    users = rng.permutation(1500) % 300
    items = 2 * rng.integers(40, size=1500) + (users < 150)
    return pd.DataFrame(dict(zip(names, (users, items), strict=True)))


USERS = labelled(300, range(150))


@pytest.mark.parametrize(
    ("names", "options"),
    [
        (("user_id", "item_id"), {}),
        (("userId", "movieId"), {}),
        (("source", "target"), {"bipartite": True}),
    ],
)
def test_user_7_is_not_item_7(names, options):
    graph = read_graph(ratings(names), nodes=USERS, label="y", **options)
    assert graph.n_nodes == 380
    model = NodeClassifier(model="ridge").fit(graph)
    assert model.scores_["accuracy"] > 0.95
    assert model.predictions(graph).table.index.equals(pd.Index(range(300)))


def test_the_labels_may_be_those_of_the_targets():
    items = labelled(80, range(0, 80, 2))
    for nodes in (items, items.rename(columns={"id": "item_id"})):
        graph = read_graph(ratings(), nodes=nodes, label="y")
        assert (graph.kinds.categories[0], len(graph.predicted)) == ("item_id", 80)


@pytest.mark.parametrize(
    "names", [("account_id", "counterparty_id"), ("user_id", "friend_id"), ("a", "b")]
)
def test_ends_of_one_kind_share_their_ids(names):
    assert read_graph(ratings(names)).n_nodes == 300


def test_where_names_do_not_tell_it_asks():
    with pytest.raises(InputError, match="--bipartite"):
        read_graph(ratings(("gene_id", "disease_id")))
    assert read_graph(ratings(("gene_id", "disease_id")), bipartite=False).n_nodes == 300


def test_nodes_of_a_kind_that_no_table_lists_are_not_predicted():
    edges = ratings(("source", "target")).assign(target=lambda it: it["target"] + 1000)
    graph = read_graph(edges, nodes=USERS[::2], label="y")
    assert sorted(graph.ids[graph.predicted]) == sorted({*edges["source"], *range(0, 300, 2)})


@pytest.fixture
def shop(tmp_path):
    """A customer has the label if most of what they order is dear. Every table counts from 0."""
    rng = np.random.default_rng(0)
    dear = rng.random(300) < 0.5
    buyers = rng.integers(300, size=1500)
    orders = {
        "order_id": range(1500),
        "customer_id": buyers,
        "created_at": day(rng.uniform(0, 90, 1500)),
    }
    lines = {
        "order_id": range(1500),
        "product_id": rng.integers(20, size=1500) + 20 * dear[buyers],
        "quantity": 1,
    }
    tables = {
        "customers": {
            "customer_id": range(300),
            "born": day(-rng.integers(9000, 20000, 300)),
            "y": dear,
        },
        "products": {"id": range(40), "price": np.arange(40) ** 2},
        "orders": orders,
        "order_lines": lines,
        "holidays": {"name": ["a", "b"], "date": day(np.array([1, 2]))},
    }
    (folder := tmp_path / "shop").mkdir()
    for name, columns in tables.items():
        pd.DataFrame(columns).to_csv(folder / f"{name}.csv", index=False)
    return folder


def test_a_folder_of_tables_that_refer_to_each_other(shop):
    graph = read_graph(shop, label="y")
    assert dict(graph.kinds.value_counts()) == {"customers": 300, "orders": 1500, "products": 40}
    assert graph.n_edges == 3000
    assert any("holidays.csv" in note for note in graph.notes)
    logs = {log.name: log for log in graph.logs}
    # A line has no date of its own, and must not be known before its order.
    np.testing.assert_array_equal(logs["order_lines"].times, logs["orders"].times)


def test_graph_toml_is_written_and_is_data_too(shop, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(["fit", "shop", "--label", "y", "--model", "linear", "--output", "fit"]) == 0
    fitted = pd.read_csv("fit/predictions.csv")
    assert fitted["id"].tolist() == list(range(300))
    assert (fitted["prediction"] == pd.read_csv("shop/customers.csv")["y"]).mean() > 0.95
    assert main(["predict", "fit", "fit/graph.toml", "--output", "again.csv"]) == 0
    assert pd.read_csv("again.csv").equals(fitted)
    text = (tmp_path / "fit" / "graph.toml").read_text(encoding="utf-8")
    (tmp_path / "less.toml").write_text(
        text.replace('references."product_id" = "products"', ""), encoding="utf-8"
    )
    assert read_graph("less.toml", label="y").n_edges == 1500
    (tmp_path / "wrong.toml").write_text(
        text.replace('= "products"', '= "product"'), encoding="utf-8"
    )
    with pytest.raises(InputError, match="Did you mean 'products'"):
        read_graph("wrong.toml", label="y")


def test_no_label_table_in_a_folder_is_an_input(shop):
    for name in ("churn", "returns"):
        labels = labelled(300, range(100), cutoff=day(40)).rename(
            columns={"id": "customer_id", "y": name}
        )
        labels.to_csv(shop / f"{name}.csv", index=False)
    with pytest.raises(InputError, match=r"'churn.csv', 'returns.csv'.*--labels"):
        read_graph(shop)
    graph = read_graph(shop, labels=shop / "churn.csv")
    assert [log.name for log in graph.history.logs] == ["order_lines", "orders"]


def test_a_label_is_not_aggregated_for_the_nodes_that_its_rows_refer_to(shop):
    orders = pd.read_csv(shop / "orders.csv")
    orders.assign(late=np.random.default_rng(0).random(1500) < 0.5).to_csv(
        shop / "orders.csv", index=False
    )
    graph = read_graph(shop, label="late")
    assert len(graph.predicted) == 1500
    assert NodeClassifier(model="linear").fit(graph).scores_["roc_auc"] < 0.62


def test_a_table_of_users_never_describes_the_items():
    users = USERS.rename(columns={"id": "user_id", "y": "age"})
    items = labelled(80, range(40)).rename(columns={"id": "item_id"})
    for options in ({"labels": items}, {"node_kind": "item_id"}):
        with pytest.raises(InputError, match="of one kind"):
            read_graph(ratings(), nodes=users, **options)


@pytest.mark.parametrize("name", ["ordered_at", "order_date", "placed"])
def test_orders_that_have_lines_keep_their_time(shop, name):
    orders = pd.read_csv(shop / "orders.csv").rename(columns={"created_at": name})
    orders.insert(2, "updated_at", day(200))
    orders.to_csv(shop / "orders.csv", index=False)
    expected = (pd.to_datetime(orders[name]) - pd.Timestamp(0)).dt.total_seconds()
    for log in read_graph(shop, label="y").logs:
        np.testing.assert_allclose(log.times, expected, rtol=0, atol=1e-3)


def test_a_misspelt_time_in_graph_toml_is_refused(shop):
    text = read_graph(shop, label="y").schema
    (shop / "graph.toml").write_text(
        text.replace('order_lines.csv"', 'order_lines.csv"\ntime = "when"'), encoding="utf-8"
    )
    with pytest.raises(InputError, match="Unknown column 'when'"):
        read_graph(shop, label="y")


@pytest.mark.parametrize("names", [("user_id", "item_id"), ("payee", "payer")])
def test_a_label_file_may_share_a_name_with_the_edges(tmp_path, names):
    ratings(names).to_csv(tmp_path / "edges.csv", index=False)
    labels = pd.DataFrame({names[1]: range(80), "liked": ["yes", "no"] * 40})
    labels.to_csv(tmp_path / "labels.csv", index=False)
    graph = read_graph(tmp_path / "edges.csv", labels=tmp_path / "labels.csv")
    assert sorted(graph.labels.categories) == ["no", "yes"]
    assert len(graph.predicted) == (80 if "item_id" in names else 300)
