import json
import subprocess
import sys

import pytest

from posteriori.cli.app import main

FINDINGS = [f"--given={wire}=1" for wire in "abe"]
BROKEN = ["diagnose", "example:circuit", *FINDINGS, "--faults", "g*"]


def run(capsys, *arguments):
    return main(arguments), *capsys.readouterr()


def test_diagnose_for_a_program(capsys):
    report = json.loads(run(capsys, *BROKEN, "--top", "2", "--json")[1])
    chances = {fault["name"]: fault["probability"] for fault in report["faults"]}
    assert chances == pytest.approx({"g2": 100 / 199, "g3": 100 / 199, "g1": 0.01})
    assert sorted(list(d["faults"]) for d in report["diagnoses"]) == [["g2"], ["g3"]]
    assert (report["tied"], report["tests"][0]["name"]) == (False, "d")
    options = ["--cost", "c=1", "--cost", "d=100", "--healthy", "abnormal", "--json"]
    report = json.loads(run(capsys, *BROKEN, *options)[1])
    assert (report["tests"][0]["name"], report["faults"][0]["name"]) == ("c", "g1")


def test_diagnose_for_a_person(capsys):
    status, out, _ = run(capsys, *BROKEN, "--top", "1")
    assert status == 0
    assert all(part in out for part in ("0.5025", "0.4925", "ties", "Probe next"))
    assert "No probe" in run(capsys, *BROKEN, "--probes", "a")[1]
    assert "none of those listed" in run(capsys, "diagnose", "example:circuit", "--faults", "g?")[1]


def test_what_has_no_price_is_not_recommended(capsys):
    report = json.loads(run(capsys, *BROKEN, "--cost", "d=100", "--json")[1])
    assert [test["name"] for test in report["tests"]] == ["d"]
    assert (report["unpriced"], report["repair"]) == (["c"], None)
    assert "--cost: 'c'" in run(capsys, *BROKEN, "--cost", "d=100")[1]


def test_a_priced_suspect_is_a_step_like_any_probe(capsys):
    prices = ["--cost", "d=30", "--cost", "g2=20", "--replace", "g3=5"]
    report = json.loads(run(capsys, *BROKEN, *prices, "--json")[1])
    assert [test["name"] for test in report["tests"]] == ["g3", "g2", "d"]
    steps = [(step["action"], step["name"]) for step in report["repair"]["steps"]]
    assert steps == [("replace", "g3"), ("inspect", "g2")]
    assert report["repair"]["expected_cost"] == pytest.approx(5 + 20 * 99 / 199)
    assert "1 more step\nExpected cost 14.9" in run(capsys, *BROKEN, *prices, "--top", "1")[1]


@pytest.mark.parametrize(
    ("more", "message"),
    [
        (["--faults", "x*"], "No variable matches"),
        (["--cost", "d"], "NAME=NUMBER"),
        (["--cost", "d=-1"], "positive"),
        (["--replace", "g1=0"], "positive"),
        (["--healthy", "fine"], "'normal' or 'abnormal'"),
        (["--top", "0"], "top"),
        (["--given", "g2=normal", "--given", "g3=normal"], "impossible"),
    ],
)
def test_mistakes_get_a_message(capsys, more, message):
    status, out, err = run(capsys, *BROKEN, *more)
    assert (bool(status), out) == (True, "")
    assert message in err


def test_explain(capsys):
    cold = ["explain", "example:cold", "--target", "cold", "--given", "sore throat=yes"]
    assert "= 1/4 =" in run(capsys, *cold)[1]
    assert r"\paragraph{1. ベイズ" in run(capsys, *cold, "--format", "latex", "--language", "ja")[1]
    assert json.loads(run(capsys, *cold, "--json")[1])["posterior"]["yes"] == pytest.approx(0.25)


def test_a_diagnosis_does_not_wait_for_the_compiler():
    adder = ["diagnose", "example:adder", "--faults", "g*", "--given", "s3=1"]
    code = (
        "import sys; from posteriori.cli.app import main; "
        f"sys.exit(main({BROKEN}) or main({adder}) or 'numba' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).returncode == 0
