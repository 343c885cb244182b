import pandas as pd

from scalenet.workflows.tables import write_table

FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =A1", "\t1", "\r=A1"]
HARMLESS = ["-1", "+2.5e3", "007", "a=b", "a,b", 'a"b', "a\r=1", "a\nb", "é", "NA"]


def test_csv_guards_formulas_alone_and_parquet_is_verbatim(tmp_path):
    cells = FORMULAS + HARMLESS
    table = pd.DataFrame({"prediction": cells, "p": -0.5}, index=pd.Index(cells, name="id"))
    csv, parquet = tmp_path / "t.csv", tmp_path / "t.parquet"

    (note,) = write_table(table, csv, csv)
    assert f"apostrophe: {2 * len(FORMULAS)}" in note
    read = pd.read_csv(csv, dtype=str, keep_default_na=False)
    guarded = [f"'{cell}" for cell in FORMULAS] + HARMLESS
    assert read.to_dict("list") == {"id": guarded, "prediction": guarded, "p": ["-0.5"] * 17}

    assert write_table(table, parquet, parquet) == []
    pd.testing.assert_frame_equal(pd.read_parquet(parquet), table.reset_index())


def test_integer_ids_stay_integers_in_parquet(tmp_path):
    path = tmp_path / "t.parquet"
    write_table(pd.DataFrame({"p": [1.0]}, index=pd.Index([2**62 + 1], name="id")), path, path)
    assert pd.read_parquet(path)["id"].tolist() == [2**62 + 1]
