import csv
import json
from pathlib import Path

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
