import io
import json

import numpy as np
import pandas as pd
import pytest

import posteriori as po
from posteriori.cli.app import main
from posteriori.data import datasets

UMBRELLA = "example:umbrella"


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "days.csv").write_text("umbrella\nyes\nyes\n")
    (tmp_path / "towns.csv").write_text(
        "Town;day;umbrella;note\nb;2024-01-31;no;x\na;2024-02-02;no;\na;2024-01-30;yes;\n"
        "a;2024-01-31;yes;\nb;2024-02-01;?;\n"
    )


def run(capsys, *arguments):
    assert main(["track", *arguments]) == 0
    printed = capsys.readouterr()
    return pd.read_csv(io.StringIO(printed.out)), printed.err


@pytest.mark.parametrize(
    ("options", "expected"),
    [([], [0.8182, 0.8834]), (["--smooth"], [0.8834, 0.8834]), (["--steps", "1"], [0.6533])],
)
def test_the_textbook_values(capsys, options, expected):
    rows, report = run(capsys, UMBRELLA, "days.csv", "--target", "rain", *options)
    assert rows["rain=yes"].tolist() == pytest.approx(expected, abs=5e-5)
    assert "umbrella=yes" not in rows
    assert "Read 2 rows with 0 gaps" in report
    assert (f"log P(findings) = {np.log(0.3515):.6g}" in report) == ("--steps" not in options)


def test_series_are_sorted_and_skipped_days_are_gaps(capsys):
    keys = UMBRELLA, "towns.csv", "--time", "day", "--series", "town"
    rows, report = run(capsys, *keys)
    assert "".join(rows["Town"]) == "aaaabb"
    assert rows["day"][2] == "2024-02-01"
    assert rows["rain=yes"][:3].tolist() == pytest.approx([0.8182, 0.8834, 0.6533], abs=5e-5)
    assert "5 rows with 1 gap" in report
    assert "not used: 'note'" in report
    rows, _ = run(capsys, *keys, "--only", "b", "--best-path", "--target", "rain")
    assert rows.to_numpy().tolist() == [["b", "2024-01-31", "no"], ["b", "2024-02-01", "no"]]


def test_a_file_is_filtered_in_batches_as_it_is_whole(tmp_path, capsys, monkeypatch):
    days = pd.DataFrame(po.examples.umbrella().sample(2500, rng=0))[["umbrella"]]
    days.to_parquet("long.parquet")
    kept, then = [], po.Track.then
    monkeypatch.setattr(datasets, "_batch_rows", lambda _: 1000)
    monkeypatch.setattr("posteriori.data.sources.BLOCK_ROWS", 500)
    monkeypatch.setattr(po.Track, "then", lambda *a, keep: kept.append(keep) or then(*a, keep))
    assert main(["track", UMBRELLA, "long.parquet", "--output", "out.parquet", "--json"]) == 0
    whole, report = po.examples.umbrella().given(days), json.loads(capsys.readouterr().out)
    pd.testing.assert_frame_equal(pd.read_parquet("out.parquet"), whole.filtered())
    assert (kept, report["rows"], report["absent"]) == ([False, False], 2500, ["rain"])
    assert report["log_evidence"] == pytest.approx(whole.log_evidence)


def test_a_step_keeps_its_length(tmp_path, capsys):
    (tmp_path / "all.csv").write_text("day,umbrella\n0,yes\n1,no\n2,no\n3,yes\n")
    (tmp_path / "some.csv").write_text("day,umbrella\n0,yes\n2,no\n4,no\n")
    assert len(run(capsys, UMBRELLA, "some.csv", "--time", "day")[0]) == 3
    assert len(run(capsys, UMBRELLA, "some.csv", "--time", "day", "--step-length", "1")[0]) == 5
    assert main(["learn", "all.csv", "m.json", "--time", "day"]) == 0
    capsys.readouterr()
    assert run(capsys, "m.json", "some.csv")[0]["day"].tolist() == [0, 1, 2, 3, 4]


def test_rows_taken_in_order_beside_unused_columns_are_reported(capsys):
    assert "give --time" in run(capsys, UMBRELLA, "towns.csv")[1]
    assert "give --time" not in run(capsys, UMBRELLA, "days.csv")[1]


def test_a_switch_that_drives_a_hidden_number_needs_samples(tmp_path, capsys):
    weather = po.examples.umbrella()
    nodes = dict(weather.nodes, river=po.Gaussian([1, 0], 1, {po.Previous("river"): 1}, ["rain"]))
    nodes["gauge"] = po.Gaussian(0, 1, {"river": 1})
    po.write(po.DynamicNetwork(nodes, dict(weather.first, river=po.Gaussian(0, 1))), "river.json")
    (tmp_path / "gauge.csv").write_text("gauge\n" + "1\n2\n" * 20)
    assert main(["track", "river.json", "gauge.csv"]) == 1
    assert "samples" in capsys.readouterr().err
    assert len(run(capsys, "river.json", "gauge.csv", "--samples", "200", "--steps", "2")[0]) == 2


def test_an_estimate_says_so_and_is_seeded(capsys):
    rows, report = run(capsys, UMBRELLA, "days.csv", "--samples", "4000")
    assert rows["rain=yes"].tolist() == pytest.approx([0.8182, 0.8834], abs=0.03)
    assert "estimates" in report
    assert rows.equals(run(capsys, UMBRELLA, "days.csv", "--samples", "4000")[0])


def test_a_plot_is_saved(tmp_path, capsys):
    run(capsys, UMBRELLA, "days.csv", "--steps", "2", "--plot", "days.svg")
    assert "P(rain = yes)" in (tmp_path / "days.svg").read_text("utf-8")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (f"track {UMBRELLA} days.csv --smooth --steps 2", "Choose one of"),
        (f"track {UMBRELLA} days.csv --best-path --level 0.9", "takes no --level"),
        (f"track {UMBRELLA} days.csv --steps 0", "at least one step"),
        (f"track {UMBRELLA} days.csv --target rian", "Did you mean 'rain'"),
        (f"track {UMBRELLA} days.csv --time day", "no column 'day'"),
        (f"track {UMBRELLA} days.csv --only a", "with --series"),
        (f"track {UMBRELLA} days.csv --output days.csv --force", "holds the data"),
        (f"track {UMBRELLA} towns.csv --series town --plot a.png", "--only a"),
        (f"track {UMBRELLA} towns.csv --time day", "line 5"),
        ("track example:cold days.csv", "posteriori predict"),
        ("learn days.csv a.json --time day --in-order", "not both"),
        ("learn days.csv a.json --update example:cold --in-order", "has no time"),
        (f"learn days.csv a.json --update {UMBRELLA} --weights n", "Leave out --weights"),
    ],
)
def test_a_mistake_gets_a_way_out(capsys, arguments, message):
    assert main(arguments.split()) == 1
    printed = capsys.readouterr()
    assert (printed.out, message in printed.err) == ("", True), printed.err


def test_a_model_with_time_is_learnt_and_updated(tmp_path, capsys):
    days = pd.DataFrame(po.examples.umbrella().sample(50, series=4, rng=0))
    days[:100].to_csv("early.csv", index=False)
    days[100:][::-1].to_csv("late.csv", index=False)
    arcs = ["--parents", "rain=rain[t-1]", "--pseudo-count", "1"]
    assert (
        main(["learn", "early.csv", "m.json", "--time", "step", "--series", "series", *arcs]) == 0
    )
    update = ["learn", "late.csv", "m.json", "--update", "m.json", "--json"]
    capsys.readouterr()
    assert main(update) == 0
    assert json.loads(capsys.readouterr().out)["parents"] == {"rain": ["rain[t-1]"]}
    net = po.read("m.json")
    pairs = pd.crosstab(days.groupby("series")["rain"].shift(), days["rain"])
    states = list(net.nodes["rain"].states)
    np.testing.assert_allclose(net.nodes["rain"].counts, pairs.loc[states, states] + 1)
    assert main(update) == 1
    assert "--again" in capsys.readouterr().err
    rows, _ = run(capsys, "m.json", "late.csv", "--steps", "1")
    assert rows[["series", "step"]].to_numpy().tolist() == [[2, 50], [3, 50]]


def test_rows_in_order_need_no_column_of_times(capsys):
    assert main(["learn", "days.csv", "a.json", "--update", UMBRELLA, "--strength", "10"]) == 0
    arguments = ["--in-order", "--states", "umbrella=yes,no", "--parents", "umbrella=umbrella[t-1]"]
    assert main(["learn", "days.csv", "b.json", *arguments]) == 0
    assert po.read("a.json").training.rows == 2
    assert po.read("b.json").nodes["umbrella"].seen.tolist() == [[1, 0], [0, 0]]
