import gzip
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from openpyxl import Workbook

import posteriori as po
from posteriori.data import delimited, sources
from posteriori.data.files import TableFile

CLEAN = "ward,stay,state\nA,1.5,None\nB,,?\nA,12,NA\n"


def cells(column):
    labels = [*column.labels, None]
    return [labels[code] for code in column.codes]


def assert_clean(table):
    columns = table.read(["ward", "stay", "state"])
    assert columns["ward"].labels == ["A", "B"]
    assert columns["ward"].codes.tolist() == [0, 1, 0]
    assert cells(columns["state"]) == ["None", "?", "NA"]
    np.testing.assert_array_equal(columns["stay"].numbers(), [1.5, np.nan, 12])


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "|"),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", " , "),
        CLEAN.replace("None", ' "None"'),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("\n", "\n\n  \n,,\n"),
        CLEAN.replace("ward,stay", "WARD ,Stay"),
        CLEAN.replace("12", "１２"),
        CLEAN.rstrip(),
        "\ufeff" + CLEAN,
        "Length of stay\n" + CLEAN,
        "Length of stay,,\n,,\n" + CLEAN,
        "Stays, by ward\n\n" + CLEAN,
        "Exported,Monday,noon\n\n" + CLEAN,
        '"A title\non two lines"\n\n' + CLEAN,
        "# From the wards, north, south\n" + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.encode("utf-16"),
        gzip.compress(CLEAN.encode(), mtime=0),
    ],
)
def test_files_as_people_save_them(saved, content):
    assert_clean(saved(content))


@pytest.mark.parametrize(
    ("encoding", "labels"),
    [("cp932", ["はい", "いいえ"]), ("cp1252", ["Zürich", "café"]), ("utf-8-sig", ["да", "😀"])],
)
def test_encodings_are_found_even_when_they_show_late(saved, encoding, labels):
    table = saved("a,b\n" + "plain,1\n" * 150_000 + f"{labels[0]},2\n{labels[1]},3\n", encoding)
    assert table.read()["a"].labels == ["plain", *labels]


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1252", "état ação 20°C µg São it’s “ok” m² £5 Ü Œdème"),
        ("cp1250", "Łódź Plzeň"),
        ("cp1251", "Москва да"),
        ("gbk", "北京 男"),
        ("euc-kr", "서울 남자"),
        ("cp932", "名前 女 東京 太郎 高 異常 大阪"),
    ],
)
def test_one_word_tells_the_encoding(saved, encoding, words):
    for word in words.split():
        assert saved(f"a\n{word}\n", encoding).read()["a"].labels == [word]


def test_text_that_would_be_garbled_is_refused(saved):
    with pytest.raises(po.DataError, match="line 3: the text is not utf-8"):
        saved("a\nété\n".encode() + b"\xe9")


def test_the_encoding_can_be_given(saved):
    path = saved("a\nда\n", "cp1251").path
    assert TableFile(path, encoding="cp1251").read()["a"].labels == ["да"]
    with pytest.raises(po.DataError, match="line 2: the text is not utf-8"):
        TableFile(path, encoding="utf-8")


def test_spellings_of_one_label_join(saved):
    column = saved("a\né\ne\u0301\n É\nb\n").read()["a"]
    assert cells(column) == ["é", "é", "É", "b"]
    assert cells(column.ignoring_case()) == ["é", "é", "é", "b"]
    assert saved("a\nMALE\nmale\nmale\n").read()["a"].ignoring_case().labels == ["male"]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("x\n1,5\n2\n−2,25\n", [1.5, 2, -2.25]),
        ("A title\n\nx\n1\n2\n", [1, 2]),
        ('x,y\n"1,234.5",a\n7,b\n', [1234.5, 7]),
        ("x;y\n1.234,5;a\n2.000;b\n1 000;c\n", [1234.5, 2000, 1000]),
        ("x;y\n1,234;a\n", [1.234]),
        ("x;y\n1.234;0.5\n", [1.234]),
        (",x\n0,1e3\n1,n/a\n2,?\n", [1000, np.nan, np.nan]),
        ("x,y\n", []),
    ],
)
def test_numbers(saved, content, expected):
    np.testing.assert_array_equal(saved(content).read(["x"])["x"].numbers(), expected)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("x,y\n1,2\n\n3\n4,5\n", "line 4: each row needs"),
        ("x,y\n" + "1,2\n" * 300_000 + "1,2,3\n", "line 300002: each row needs"),
        ("x,y,z\n1,2\n3,4\n", "line 2: each row needs"),
        ('x,y\n1,"a\n2,b\n3,c\n', "line 2: a cell that opens with a double quote"),
        ('T\n\nx,y\n1,"a\nb"\n,\nabout 3,c\n', "line 7, column 'x': 'about 3' is not a number"),
        ('x,y\n"1,234",a\n', "decimals or thousands"),
        ("x;y\n1.234;a\n", "decimals or thousands"),
        ("x\n1.5\n2,5\n", "line 3, column 'x': '2,5' is not a number"),
        ("y,x\na,1\nb,2\nTotal,3\n", "line 4: each row must be one case"),
        ("1,2\n3,4\n", "must name the columns"),
        ("x,x\n1,2\n", "2 columns named 'x'"),
        ("xx,y\n1,2\n", "Did you mean 'xx'"),
        ("", "no header"),
        (b"PAR1 and no more", "damaged"),
        (b"PK\x03\x04 and no more", "not a readable workbook"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], "damaged"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_faults_are_named(saved, content, message):
    with pytest.raises(po.DataError, match=message):
        saved(content).read(["x"])["x"].numbers()


def test_options_settle_what_is_ambiguous(saved):
    assert saved("x;y\n1.234;a\n", decimal=",").read()["x"].numbers() == [1234]
    assert saved("x;y\n1.234;a\n", decimal=".").read()["x"].numbers() == [1.234]
    assert saved("a,b\n0,1\n5,6\n", header_line=2).names == ("0", "1")


def test_one_column_may_hold_a_comma(saved):
    assert cells(saved("a\nx\nw\ny, z\nw\n").read()["a"]) == ["x", "w", "y, z", "w"]


def test_a_header_with_few_names_is_not_taken_for_a_title(saved):
    assert cells(saved("a,,,d\nx,1,2,w\ny,3,4,z\n").read()["a"]) == ["x", "y"]
    assert cells(saved("a,\nx,u\ny,u\n").read()["a"]) == ["x", "y"]


def test_an_endless_line_is_refused(saved):
    with pytest.raises(po.TooLarge, match="line 2"):
        saved("a,b\n1," + "x" * 3_000_000)


def test_total_can_be_a_label(saved):
    assert len(saved("loss,x\ntotal,1\npartial,2\ntotal,3\n").read()["x"].codes) == 3


def test_a_row_is_blank_only_if_all_its_columns_are(saved):
    assert cells(saved("x,y\n1,a\n,b\n,\n2,\n").read(["x"])["x"]) == ["1", None, "2"]


def test_batches_add_up_to_the_whole(saved, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 256)
    table = saved("x,y\n" + "".join(f"{i},k{i % 7}\n,\n" for i in range(1000)))
    batches = list(table.batches(rows=200))
    assert len(batches) > 5
    assert np.concatenate([b["x"].numbers() for b in batches]).tolist() == list(range(1000))
    assert [cell for b in batches for cell in cells(b["y"])] == cells(table.read()["y"])
    last = batches[-2]["x"]
    assert last.where(0).endswith(f"line {2 + 2 * int(last.numbers()[0])}")


def test_parquet_keeps_types(tmp_path):
    state = pa.DictionaryArray.from_arrays([1, 2, 3], ["unused", "None", "?", "NA"])
    columns = {"ward": ["A", " B", "A"], "stay": [1.5, np.nan, 12], "state": state}
    pq.write_table(pa.table(columns | {"n": [3, None, 3], "list": [[1]] * 3}), tmp_path / "t")
    table = TableFile(tmp_path / "t")
    assert_clean(table)
    assert cells(table.read(["n"])["n"]) == [3, None, 3]
    with pytest.raises(po.DataError, match="one label or number"):
        table.read()


def test_workbooks(tmp_path, monkeypatch):
    book, path = Workbook(), tmp_path / "t.xlsx"
    rows = [["Stays"], [], ["ward", "stay", "state"], ["A", 1.5, "None"], ["B", None, "?"], []]
    for row in [*rows, ["A", 12, "NA"]]:
        book.active.append(row)
    second = book.create_sheet("second")
    second["B2"], second["B3"], second["B4"] = "x", 1, "#DIV/0!"
    book.save(path)
    assert_clean(TableFile(path))
    with pytest.raises(po.DataError, match="row 4, column 'x': '#DIV/0!'"):
        TableFile(path, sheet="second").read()["x"].numbers()
    with pytest.raises(po.DataError, match="other sheets, 'second'"):
        TableFile(path).read(["x"])
    with pytest.raises(po.DataError, match="no sheet 'third'"):
        TableFile(path, sheet="third")
    monkeypatch.setattr(sources, "WORKBOOK_CELLS", 10)
    with pytest.raises(po.TooLarge, match="21 cells"):
        TableFile(path)


def test_reading_a_csv_imports_no_frame_library(saved):
    script = (
        "import sys; from posteriori.data.files import TableFile\n"
        "TableFile(sys.argv[1]).read()['stay'].numbers()\n"
        "assert not {'pandas', 'polars'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, saved(CLEAN).path], check=True)
