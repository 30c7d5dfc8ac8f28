"""No row is lost, invented or misread in silence, and each refusal has a way out that works."""

import re

import numpy as np
import pytest
from openpyxl import Workbook

import posteriori as po
from posteriori.data import delimited
from posteriori.data.files import TableFile


def text(lines):
    return lines.replace(" / ", "\n").replace("(blank)", "") + "\n"


def rows_of(table):
    columns = [[[*c.labels, ""][code] for code in c.codes] for c in table.read().values()]
    return [",".join(row) for row in zip(*columns, strict=True)]


@pytest.mark.parametrize(
    ("lines", "header", "rows", "passed_over"),
    [
        ("ward,grade / A,low / B,high / (blank) / C,low / A,1 / B,2", "ward,grade", 5, ()),
        ("ward,grade / A,low / B,high / (blank) / C,mid / A,1 / B,2", "ward,grade", 5, ()),
        ("name,city / Bo,Rome / (blank) / Al,Oslo / Cy,Bern", "name,city", 3, ()),
        ("Exported,2024-01-05 / User,Bob / (blank) / age,ill / old,no", "age,ill", 1, (1, 2)),
        ("Exported,2024-01-05 / User,Bob / , / age,ill / 3,no / 4,no", "age,ill", 2, (1, 2)),
        ("By:,Bob / (blank) / age,ill / old,no / new,no", "age,ill", 2, (1,)),
        ("Rows,3, / Ward,A, / ,, / ward,x,y / A,3,1 / B,4,1", "ward,x,y", 2, (1, 2)),
        ("age,ill / old,no / AGE, ill / new,no / \ufeffage,ill / old,yes", "age,ill", 3, (3, 5)),
        ("age,ill / old,no / # page 2 / new,no / (blank) / Source: wards", "age,ill", 2, (3, 6)),
        ("age,ill / old,no / new,no / * provisional", "age,ill", 2, (4,)),
        ("age,ill / old,ill / old,well / new,", "age,ill", 3, ()),
        ("land,2020,2021 / A,1,2 / B,3,5", "land,2020,2021", 2, ()),
        ("A B C / x y z / x  w z ", "A,B,C", 2, ()),
        ("x   y / 1.5  2 /   3 4", "x,y", 2, ()),
        ("unit price / 1 200 / 3 400", "unit price", 2, ()),
        ("PAR1,PAR2 / a,b", "PAR1,PAR2", 1, ()),
    ],
)
def test_the_table_is_found(saved, lines, header, rows, passed_over):
    table = saved(text(lines))
    assert (",".join(table.names), len(rows_of(table))) == (header, rows)
    assert (table.reading.rows, table.reading.passed_over) == (rows, passed_over)
    assert not set(table.names) & set(table.read()[table.names[-1]].labels) - {"ill"}


FOUR = "g,v / A,10 / B,12 / C,11 / D,9"
LONG = " / ".join(f"k{i % 3},{i % 7 + 1}" for i in range(700))  # sums to 2800


@pytest.mark.parametrize(
    ("lines", "strays"),
    [
        *[(f"{FOUR} / {label},42", [6]) for label in ("計", "Gesamtergebnis", "", "Итого*")],
        *[(f"{FOUR} / all,{value}", [6]) for value in ("42 kg", "42*", "42 (1)", "$42")],
        ("v / 10 / 12 / 11 / 9 / 42", [6]),
        (f"{FOUR} / 計,42 / 平均,10.5", [6]),
        ("g,v / A,120 / B,135 / Итого,255", [4]),
        ("g,v / A,10% / B,40% / C,50% / alle,100%", [5]),
        ("g,v / all,42 / A,10 / B,12 / C,11 / D,9", [2]),
        (f"{FOUR} / (blank) / all,42 / Source: wards", [7]),
        ("g;v / A;1,5 / B;2,25 / C;3,1 / alle;6,85", [5]),
        ("g,v / A,33.3 / B,12.4 / C,20.4 / all,66.2", [5]),
        ("g,v,w / A,1,2 / B,2,3 / C,3,2 / Итого,6,7", [5]),
        ("g,v / A,10 / A,12 / 小計,22 / B,11 / B,9 / 小計,20", [4, 7]),
        ("g,v / A,10 / A,20 / ,30 / B,30 / B,40 / ,70", [4, 7]),
        ("g,v / N,33 / a,10 / b,12 / c,11 / S,27 / d,9 / e,8 / f,10", [2, 6]),
        (f"g,v / {LONG} / 計,2800", [702]),
        (f"g,v / 計,2800 / {LONG}", [2]),
        (f"g,v / {LONG} / 計,2800 / {LONG} / 計,2800", [702, 1403]),
        ("g,v / A,1 / B,2 / Total,7", [4]),
        ("age,ill / old,no / new,yes / Source: wards,", [4]),
        ("age,ill / old,no / new,yes / Source: Smith, 2020 edition", [4]),
        ("age,ill / old,no / new,yes / , / Figures are provisional,", [5]),
        ("age / old / new / age / old", [4]),
        ("age,ill / old,no / ill,age / no,new", [3]),
        ("mass,height / kg,cm / 60,170 / 70,180", [2]),
    ],
    ids=lambda value: str(value)[-40:],
)
def test_a_row_that_is_no_case_is_refused_with_both_ways_out(saved, lines, strays):
    with pytest.raises(po.DataError, match=f"line {strays[0]}: .*--skip-lines {strays[0]}"):
        saved(text(lines)).read()
    listed = ",".join(map(str, strays))
    without, every = saved(text(lines), skip_lines=listed), saved(text(lines), keep_lines="1-")
    assert len(rows_of(every)) - len(rows_of(without)) == len(strays)
    assert set(strays) <= set(without.reading.passed_over)


@pytest.mark.parametrize(
    ("lines", "rows"),
    [
        ("site,v / A,10 / B,11 / C,12 / (blank) / stat,v,unit / mean,11,kg", 3),
        ("site,v / A,10 / B,11 / C,12 / (blank) / stat,value / mean,11", 3),
        ("site,v / A,10 / B,11 / (blank) / a,b,c,d,e / 1,2,3,4,5 / 6,7,8,9,0 / 1,1,1,1,1", 2),
        ("ward,grade / A,low / B,low / (blank) / stat,value / mean,11", 2),
        (f"g,v / {LONG} / (blank) / stat,value / mean,4", 700),
    ],
    ids=lambda value: str(value)[-40:],
)
def test_a_second_table_is_refused_and_the_advice_reads_the_first(saved, lines, rows):
    with pytest.raises(po.DataError) as refusal:
        saved(text(lines)).read()
    advice = re.search(r"--skip-lines (\d+-)", str(refusal.value))[1]
    assert len(rows_of(saved(text(lines), skip_lines=advice))) == rows


@pytest.mark.parametrize(
    ("lines", "options", "names"),
    [
        ("Report,Wards / User,Bo / (blank) / name,age / D,1 / E,2", {"header_line": 4}, 2),
        (
            "Exported,2024-01-05 / User,Bo / age,ill / old,no / old,yes / new,no",
            {"header_line": 3},
            2,
        ),
        ("A,10 / B,11 / C,17", {"header_line": 1}, 2),
        ("old,no / new,no / old,yes", {"header_line": 1}, 2),
        ("age ill / old no / new no", {"separator": "space"}, 2),
        ("full name / Ann Lee / Bo Berg", {"separator": "tab"}, 1),
    ],
)
def test_an_unclear_header_names_the_option(saved, lines, options, names):
    with pytest.raises(po.DataError, match="line .*--" + next(iter(options)).replace("_", "-")):
        saved(text(lines))
    assert len(saved(text(lines), **options).read()) == names


@pytest.mark.parametrize(
    "values",
    [
        "1 2 3",
        "1 2 3 6",
        "0 1 0 1 2",
        "10 20 30",
        "100 200 300 400",
        "3 4 5 12",
        "0 0 0 0",
        "5 0 5",
    ],
)
def test_a_likely_coincidence_is_no_total(saved, values):
    lines = "".join(f"{i},{value},{2 * int(value)}\n" for i, value in enumerate(values.split()))
    assert len(rows_of(saved("day,x,y\n" + lines))) == len(values.split())


def test_ordinary_counts_are_hardly_ever_refused(saved):
    rng, refused = np.random.default_rng(0), 0
    for trial in range(160):
        rows, mean = rng.integers(3, 30), [0.3, 1, 3, 30][trial % 4]
        cells = zip(rng.poisson(mean, rows), rng.integers(0, 2, rows), strict=True)
        try:
            saved("n,flag\n" + "".join(f"{n},{flag}\n" for n, flag in cells)).read()
        except po.DataError:
            refused += 1
    assert refused <= 1


@pytest.mark.parametrize("labels", [["0", "1", "2"], ["low", "mid", "high"]])
def test_a_wide_table_is_not_refused_for_its_many_coincidences(saved, labels):
    cells = np.random.default_rng(0).choice(labels, (300, 150))
    lines = [[f"v{i}" for i in range(150)], *cells]
    assert len(rows_of(saved("".join(",".join(line) + "\n" for line in lines)))) == 300


def test_merged_cells_hold_for_all_their_rows(tmp_path):
    book = Workbook()
    for row in [["Stays"], ["ward", "days"], ["A", 1], [None, 5], [None, 2], [None, 4], ["B", 3]]:
        book.active.append(row)
    for cells in ("A1:B1", "A3:A6"):
        book.active.merge_cells(cells)
    book.save(tmp_path / "t.xlsx")
    assert rows_of(TableFile(tmp_path / "t.xlsx")) == ["A,1", "A,5", "A,2", "A,4", "B,3"]


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["5.0%", "0", "7 %", "-0.7%", "N/A"], [0.05, 0, 0.07, -0.007, np.nan]),
        (["12,50 €", "1.200 €", "-3€"], [12.5, 1200, -3]),
        (["$1,200", "($30)", "-$5", "7"], [1200, -30, -5, 7]),
        (["▲100", "△ 2", "３００円"], [-100, -2, 300]),
    ],
)
def test_percentages_and_money_are_numbers(saved, cells, numbers):
    table = saved("x\tg\n" + "".join(f"{cell}\ta\n" for cell in cells))
    np.testing.assert_array_equal(table.read()["x"].numbers(), numbers)


def test_counts_have_no_decimals(saved):
    assert saved('x,g\n"10,000",a\n').read()["x"].numbers(whole=True) == [10_000]


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("d;x / 01.02;1.234 / 02.02;987 / 13.12;1.198", "line 2.*decimals or thousands"),
        ("d\tx / 1,5\t1.234 / 2,5\t987", "line 2.*decimals or thousands"),
        ("d,x / a,1.200 € / b,900 €", "line 2.*decimals or thousands"),
        ("d,x / a,5% / b,7", "line 3.*one unit"),
        ("d,x / a,$5 / b,€7", "line 3.*one unit"),
        ("g,x / a,60 / a,62 / a,no / a,F", "line 4.*'no' is not a number"),
    ],
)
def test_a_number_in_doubt_is_refused(saved, lines, message):
    with pytest.raises(po.DataError, match=message):
        saved(text(lines)).read()["x"].numbers(truth=True)


@pytest.mark.parametrize("before", [0, 1000, 2000])
def test_a_column_has_one_decimal_mark_in_every_batch(saved, monkeypatch, before):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 512)
    table = saved("x\tg\n" + "1.234\ta\n" * before + "1234,0\ta\n" + "1.234\ta\n" * (2000 - before))
    numbers = [batch["x"].numbers() for batch in table.batches(rows=100)]
    assert len(numbers) > 5
    assert np.concatenate(numbers).tolist() == [1234] * 2001
