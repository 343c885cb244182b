"""Encodings and quotes."""

import pandas as pd
import pytest
from graph_cases import labels_of, write

from scalenet import InputError, read_graph
from scalenet.io.sources import read_table

NAMES = {
    "cp1252": "José Zoë Müller Søren Peña O\N{RIGHT SINGLE QUOTATION MARK}Day £5",
    "cp1251": "Иван Мария Пётр Ольга Сергей",
    "koi8-r": "Иван Мария Пётр Ольга Сергей",
    "gb18030": "张伟 王芳 北京 上海 体育 新闻",
    "big5": "張偉 王芳 台北 高雄 體育 新聞",
    "cp932": "田中 佐藤 東京 スポーツ さくら",
    "cp1250": "Łukasz Wałęsa Michał Paweł Żak",
    "utf-16": "Иван 北京 José",
    "utf-16-le": "ann José Иван",
}


def edges(names, plain_rows=0):
    rows = [*(f"n{k},n{k + 1}" for k in range(plain_rows)), *(f"{name},hub" for name in names)]
    return "\n".join(["source,target", *rows]) + "\n"


@pytest.mark.parametrize("plain_rows", [0, 3000])
@pytest.mark.parametrize("encoding", NAMES)
def test_an_encoding_is_told_and_named(tmp_path, encoding, plain_rows):
    names = NAMES[encoding].split()
    graph = read_graph(write(tmp_path, "e.csv", edges(names, plain_rows).encode(encoding)))
    assert set(names) <= set(graph.ids)
    assert f"e.csv: read as {encoding}" in graph.notes[0]


def test_an_encoding_can_be_set(tmp_path):
    path = write(tmp_path, "e.csv", edges(["Zoë", "Peña"]).encode("cp850"))
    assert list(read_graph(path, encoding="cp850").ids) == ["Zoë", "Peña", "hub"]
    with pytest.raises(InputError, match=r"Line 2 of e\.csv is not text in utf-8"):
        read_graph(path, encoding="utf-8")
    for name in ("klingon", "base64"):
        with pytest.raises(InputError, match="is no encoding"):
            read_graph(path, encoding=name)


@pytest.mark.parametrize("start", [b"", b"\xef\xbb\xbf"])
@pytest.mark.parametrize("encoding", ["cp1252", "cp1251", "gb18030"])
def test_a_stray_byte_in_utf8_is_pointed_at(tmp_path, encoding, start):
    head, *rows = edges(NAMES[encoding].split()).encode().splitlines(keepends=True)
    assert "read as" not in read_graph(write(tmp_path, "e.csv", start + head + rows[0])).notes[0]
    damaged = b"".join([start, head, rows[0], b"Ren\xe9e,hub\n", *rows[1:]])
    with pytest.raises(InputError, match=r"Line 3 of e\.csv .* the byte 0xe9"):
        read_graph(write(tmp_path, "e.csv", damaged))


def rows_with(texts, separator):
    rows = ([f"n{k}", texts.get(k, "plain"), "pq"[k % 2]] for k in range(90))
    return "\n".join(map(separator.join, [["id", "title", "y"], *rows])) + "\n"


@pytest.mark.parametrize("texts", [{5: '"Big', 75: 'top 7"'}, {5: '"Big', 6: '"Top'}, {5: '"Big'}])
def test_stray_quotes_swallow_no_rows(tmp_path, texts):
    frame = read_table(write(tmp_path, "t.tsv", rows_with(texts, "\t"))).frame
    assert frame["title"].tolist() == [texts.get(k, "plain") for k in range(90)]
    with pytest.raises(InputError, match=r"Row 7 of t\.csv has a quote"):
        read_table(write(tmp_path, "t.csv", rows_with(texts, ",")))


@pytest.mark.parametrize("separator", ",\t")
def test_cells_may_still_span_lines(tmp_path, separator):
    texts = ["Dear Ann,\nthanks, a lot, and\nbye", "a\tb\nc", 'x\n\n"y"']
    frame = pd.DataFrame({"id": list("abc"), "title": texts, "y": list("pqp")})
    frame.to_csv(tmp_path / "t.csv", sep=separator, index=False)
    assert read_table(tmp_path / "t.csv").frame["title"].tolist() == texts


@pytest.mark.parametrize(
    ("cells", "texts"),
    [
        ([r'"say \"hi\", Bo"', r'"C:\\a, b\\"'], ['say "hi", Bo', "C:\\a, b\\"]),
        ([r'"C:\a\"', r'"say ""hi"""'], ["C:\\a\\", 'say "hi"']),
    ],
)
def test_a_backslash_escapes_only_where_the_standard_reading_fails(tmp_path, cells, texts):
    text = "id,title,y\n" + "".join(f"n{k},{cell},p\n" for k, cell in enumerate(cells))
    assert read_table(write(tmp_path, "t.csv", text)).frame["title"].tolist() == texts


@pytest.mark.parametrize("gaps", [0, 1])
@pytest.mark.parametrize("row", [3, 300])
@pytest.mark.parametrize("end", ["", ","])
def test_an_unquoted_comma_never_reaches_the_label(tmp_path, row, gaps, end):
    rows = [f"n{k},name {k},{'' if gaps and k % 7 == 6 else 'pq'[k % 2]}{end}" for k in range(400)]
    rows[row] = f"n{row},Lee, Ann,{end}"
    with pytest.raises(InputError, match=rf"Row {row + 2} of t\.csv has more cells"):
        read_table(write(tmp_path, "t.csv", "\n".join(["id,name,y", *rows])))


def test_some_rows_may_end_in_a_separator(tmp_path):
    rows = [f"n{k},name {k},{'pq'[k % 2]}{',' * (k % 5 == 3)}" for k in range(40)]
    table = read_table(write(tmp_path, "t.csv", "\n".join(["id,name,y", *rows])))
    assert table.frame["y"].tolist() == list("pq") * 20


@pytest.mark.parametrize(
    "text", ['"age" "y"\n"a" 3 "p"\n"b" NA "q"\n', "age\ty\na\t3\tp\nb\t4\tq\n"]
)
def test_r_names_its_rows(tmp_path, text):
    links = write(tmp_path, "e.txt", '"from" "to"\n"1" "a" "b"\n"2" "b" "a"\n')
    graph = read_graph(links, nodes=write(tmp_path, "n.txt", text), label="y")
    assert (labels_of(graph), list(graph.columns)) == ({"a": "p", "b": "q"}, ["age"])


@pytest.mark.parametrize("text", ["source target\na b 5\nb c 6\n", "source,target\n1,2,5\n2,3,6\n"])
def test_a_header_that_lacks_its_last_name_is_not_shifted(tmp_path, text):
    with pytest.raises(InputError, match="more cells"):
        read_graph(write(tmp_path, "e.txt", text))
