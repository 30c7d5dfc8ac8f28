import json
import math

import numpy as np
import pytest

import posteriori as po
from posteriori.cli.limit_options import parse_bytes
from tests.cli.test_query import run
from tests.formats.samples import write_quietly
from tests.naive import grid

SORE = ["example:cold", "--given", "sore throat=yes"]


def answer(capsys, *arguments):
    status, out, err = run(capsys, *map(str, arguments), "--json")
    assert (status, err) == (0, "")
    return json.loads(out)


@pytest.fixture
def learnt(tmp_path):
    fever = po.NormalModel(mean=po.Normal(np.array([37.0, 39]), 0.5), variance=0.25)
    nodes = {
        "ill": po.Table(["no", "yes"], [0.8, 0.2], strength=20),
        "cough": po.Table([0, 1], [[0.9, 0.1], [0.3, 0.7]], ["ill"]),
        "fever": po.Measurement(fever, ["ill"]),
    }
    return write_quietly(po.Network(nodes), tmp_path / "learnt.json")


@pytest.mark.parametrize(
    ("text", "size"), [("256MB", 256e6), ("1.5 gib", 1.5 * 2**30), ("64k", 64e3), ("1e9", 1e9)]
)
def test_sizes(text, size):
    assert parse_bytes(text) == size


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--memory-limit", "lots"], "such as 256MB"),
        (["--memory-limit", "0"], "positive"),
        (["--work-limit", "1"], "--estimate"),
        (["--samples", "500"], "needs --estimate"),
        (["--estimate", "--samples", "5"], "100 samples"),
        (["--estimate", "--seed=-1"], "--seed"),
        (["--estimate", "--plan"], "cannot go with --plan"),
        (["--svg", "model.bif"], "ends in .svg"),
        (["--level", "95"], "between 0 and 1"),
        (["--evidence", "absent.evid"], "absent.evid: No such file"),
    ],
)
def test_a_bad_option_is_one_message(capsys, options, message):
    status, out, err = run(capsys, "example:cold", *options)
    assert (status, out, err.count("\n")) == (1, "", 1)
    assert message in err


def test_a_factor_graph_with_an_evidence_file(capsys, tmp_path):
    model, evidence = tmp_path / "pair.uai", tmp_path / "pair.uai.evid"
    model.write_text("MARKOV 2 2 2 1 2 0 1 4 1 2 3 4")
    evidence.write_text("1 0 1")
    found = answer(capsys, model, "--evidence", evidence)
    assert found["log_evidence"] == pytest.approx(math.log(7))
    assert found["marginals"]["1"] == pytest.approx({"0": 3 / 7, "1": 4 / 7})
    found = answer(capsys, model, "--evidence", evidence, "--given", "0=0")
    assert found["log_evidence"] == pytest.approx(math.log(3))
    assert "(log10: 1)" in run(capsys, str(model))[1]


def test_a_memory_limit_slices_the_plan_and_keeps_the_answer(capsys, tmp_path):
    model = write_quietly(grid(9), tmp_path / "grid.uai")
    limit = str(answer(capsys, model, "--plan")["memory"] * 0.7)
    assert answer(capsys, model, "--plan", "--memory-limit", limit)["slices"] > 1
    sliced, whole = answer(capsys, model, "--memory-limit", limit), answer(capsys, model)
    assert sliced["marginals"]["80"] == pytest.approx(whole["marginals"]["80"])


def test_an_estimate_says_what_it_is(capsys):
    found = answer(capsys, *SORE, "--estimate", "--samples", 2000, "--seed", 3)
    assert found["standard_errors"]["cold"]["yes"] == pytest.approx(0.0097, abs=0.001)
    assert found["marginals"]["cold"]["yes"] == pytest.approx(0.25, abs=0.04)
    assert (found["samples"], found["seed"]) == (2000, 3)
    out = run(capsys, *SORE, "--estimate")[1]
    assert out.split()[:4] == ["variable", "state", "estimate", "error"]
    assert "100,000 samples (seed 0)" in out


def test_a_picture(capsys, tmp_path):
    answer(capsys, *SORE, "--svg", tmp_path / "cold.svg")
    beliefs = po.examples.cold().given({"sore throat": "yes"})
    assert (tmp_path / "cold.svg").read_text(encoding="utf-8") == beliefs.to_svg()


def test_a_picture_replaces_a_file_only_when_forced(capsys, tmp_path):
    (path := tmp_path / "cold.svg").write_text("old")
    status, out, err = run(capsys, *SORE, "--svg", str(path))
    assert (status, out, path.read_text()) == (1, "", "old")
    assert "--force" in err
    answer(capsys, *SORE, "--svg", path, "--force")
    assert path.read_text(encoding="utf-8").startswith("<svg")


def test_uncertain_tables_give_intervals(capsys, learnt):
    found = answer(capsys, learnt, "--given", "fever=38.2", "--level", 0.9)
    beliefs = po.read(learnt).given({"fever": 38.2})
    assert found["marginals"]["fever"] == {"value": 38.2}
    assert found["marginals"]["ill"]["yes"] == pytest.approx(beliefs["ill"]["yes"])
    assert found["intervals"]["ill"]["yes"] == pytest.approx(beliefs.interval("ill", "yes", 0.9))
    out = run(capsys, str(learnt), "--given", "cough=1")[1]
    assert "95% interval" in out
    assert po.read(learnt).given({"cough": 1})["fever"].text() in out


def test_a_measurement_may_be_the_only_target(capsys, learnt):
    summary = po.read(learnt).given()["fever"].summary()
    assert answer(capsys, learnt, "--target", "fever")["marginals"] == {"fever": summary}
