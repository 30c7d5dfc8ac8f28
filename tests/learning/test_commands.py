import csv
import json
import sys
from pathlib import Path
from types import SimpleNamespace

import pyarrow.parquet
import pytest

import posteriori as po
from posteriori.cli.app import main

ROWS = "id,=k,c,x\n=1+1,a,red,1.5\n-5,a,red,2\n@b,b,blue,7\nd,b,,8\n"
LEARN = "learn rows.csv net.json --parents c==k --parents x==k --measurement x"


@pytest.fixture
def run(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    Path("rows.csv").write_text(ROWS)
    return lambda line: (main(line.split()), *capfd.readouterr())


def test_learn_update_and_query(run):
    status, out, _ = run(LEARN + " --states c=red,blue,green")
    assert (status, "Learnt from 4 rows with 1 gap." in out) == (0, True)
    again = run("learn rows.csv net.json --update net.json --again --json")
    assert json.loads(again[1])["rows"] == 8
    assert po.read("net.json").nodes["c"].counts.tolist() == [[5, 1, 1], [1, 3, 1]]
    assert "interval" in run("query net.json --given x=3")[1]


def test_learn_the_arcs(run):
    found = run("learn rows.csv net.json --ignore id --measurement x=poisson --json")
    assert "line 2, column 'x'" in found[2]
    found = run("learn rows.csv net.json --ignore id --ignore x --require c:=k --json")
    assert json.loads(found[1])["parents"] == {"=k": ["c"], "c": []}


def test_predict_keeps_text_as_text(run):
    run(LEARN)
    _, printed, _ = run("predict net.json rows.csv --target =k --keep id")
    heading, *rows = csv.reader(printed.splitlines())
    assert heading == ["id", "'=k=a", "'=k=b", "log_evidence"]
    assert [row[0] for row in rows] == ["'=1+1", "-5", "'@b", "d"]
    expected = po.read("net.json").given({"x": 8})["=k"]["b"]
    assert float(rows[3][2]) == pytest.approx(expected)
    assert "'id'" in run("predict net.json rows.csv --target =k --output out.parquet")[1]
    assert pyarrow.parquet.read_table("out.parquet")["=k=b"][3].as_py() == pytest.approx(expected)
    last = run("predict net.json rows.csv --target =k --json")[1].splitlines()[-1]
    assert json.loads(last)["=k=b"] == pytest.approx(expected)


def test_a_failed_run_leaves_the_old_files_whole(run):
    run(LEARN)
    run("predict net.json rows.csv --target =k --output out.csv")
    Path("rows.csv").write_text(ROWS + "e,a,pink,1\n")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    for line, message in [
        ("predict net.json rows.csv --target =k --output out.csv --force", "line 6, column 'c'"),
        ("predict net.json rows.csv --target c --output out.csv", "--force"),
        ("predict net.json rows.csv --target c --output rows.csv --force", "holds the data"),
        ("learn rows.csv net.json --update net.json", "'pink'"),
        ("learn rows.csv net.json --update net.json --target c", "--target is for a new network"),
        (LEARN, "--force"),
    ]:
        status, _, error = run(line)
        assert (status, message in error) == (1, True), error
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_each_command_says_what_it_read(run):
    Path("rows.csv").write_text("Ward 3\nage,ill\nold,no\n,\nnew,N/A\nage,ill\nnew,yes\n")
    report = "Read 3 rows with 1 gap from rows.csv. Passed over lines 1,6 and 1 blank row."
    assert report in run("learn rows.csv net.json --parents ill=age")[1]
    assert "Read 4 rows with 2 gaps" in run("predict net.json rows.csv --target age")[2]


@pytest.mark.parametrize("rows", ["age,ill\nold,\n,\nnew,\n", "age\nold\n\nnew\n"])
def test_predict_gives_a_row_for_each_row(run, rows):
    Path("rows.csv").write_text("age,ill\nold,yes\nnew,no\n")
    run("learn rows.csv net.json --parents ill=age --pseudo-count 1")
    Path("rows.csv").write_text(rows)
    printed = run("predict net.json rows.csv --target ill --json")[1].splitlines()
    assert [json.loads(row)["ill=yes"] for row in printed] == pytest.approx([2 / 3, 1 / 2, 1 / 3])


def test_the_same_file_twice_is_noticed(run):
    run(LEARN)
    Path("copy.csv").write_text(ROWS)
    status, _, error = run("learn copy.csv net.json --update net.json")
    assert (status, "--again" in error, po.read("net.json").training.rows) == (1, True, 4)


def test_an_update_whose_report_is_cut_off_changes_nothing(run, monkeypatch):
    def closed():
        raise OSError("closed")

    run(LEARN)
    Path("more.csv").write_text(ROWS + "e,a,red,1\n")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", SimpleNamespace(write=len, flush=closed))
        assert main(["learn", "more.csv", "net.json", "--update", "net.json"]) == 1
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_of_two_updates_at_once_the_later_is_refused(run, monkeypatch):
    def overtaken(*arguments, **options):
        monkeypatch.setattr(po.Network, "update", update)
        assert main(["learn", "one.csv", "net.json", "--update", "net.json"]) == 0
        return update(*arguments, **options)

    run(LEARN)
    Path("one.csv").write_text("=k,c,x\na,red,1\n")
    Path("two.csv").write_text("=k,c,x\na,red,1\nb,red,2\n")
    update = po.Network.update
    monkeypatch.setattr(po.Network, "update", overtaken)
    assert "Another run changed" in run("learn two.csv net.json --update net.json")[2]
    run("learn two.csv net.json --update net.json")
    assert po.read("net.json").training.rows == 7


def test_a_structure_needs_no_tables(run):
    Path("arcs.net").write_text(
        'net {} node c { states = ("red" "blue"); } node id { states = ("p" "q"); } '
        "potential (id | c) {}"
    )
    Path("rows.csv").write_text("c,id\nred,p\nred,p\n")
    assert run("learn rows.csv net.json --structure arcs.net --pseudo-count 1")[0] == 0
    assert po.read("net.json").nodes["id"].counts.tolist() == [[3, 1], [1, 1]]


def test_on_a_scheduler(run):
    distributed = pytest.importorskip("distributed")
    run(LEARN)
    model, predicted = Path("net.json").read_text(), run("predict net.json rows.csv --target c")[1]
    options = {"n_workers": 1, "processes": False, "protocol": "tcp", "dashboard_address": None}
    with distributed.LocalCluster(host="127.0.0.1", **options) as cluster:
        address = f" --scheduler {cluster.scheduler_address}"
        assert run(LEARN + " --force" + address)[0] == 0
        assert run("predict net.json rows.csv --target c" + address)[1] == predicted
        assert (
            sum(
                prefix.state_counts["memory"] for prefix in cluster.scheduler.task_prefixes.values()
            )
            >= 3
        )
    assert Path("net.json").read_text() == model
