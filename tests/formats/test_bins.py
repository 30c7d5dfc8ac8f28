import itertools
import math
import pickle

import numpy as np
import pytest

import posteriori as po
from posteriori.cli.arguments import parse_findings
from posteriori.view import address
from tests.formats.samples import DNE_DIAGRAM, WRITTEN, edited, opened, write_quietly

AGES = po.Bins([0, 18, 65, math.inf])
ILL = [0.1, 0.2, 0.6]


def clinic(ages=AGES):
    return po.Network(
        {
            "age": po.Table(ages, [0.2, 0.5, 0.3], strength=10),
            "ill": po.Table(["yes", "no"], [[p, 1 - p] for p in ILL], ["age"]),
        }
    )


@pytest.mark.parametrize(
    ("edges", "labels"),
    [
        ([-math.inf, 0, 18.5, math.inf], ("under 0", "0 to 18.5", "18.5 or more")),
        ([0, 0, math.inf], ("0", "over 0")),
        ([1 / 3, 1234567], ("0.333333 to 1234567",)),
        ([1, 1 + 1e-9, 2], ("1 to 1.000000001", "1.000000001 to 2")),
        ([9, 5, 1], ("5 to 9", "1 to 5")),
    ],
)
def test_labels(edges, labels):
    assert po.Bins(edges) == labels


@pytest.mark.parametrize("edges", [[0, 1, 3], [0, 0, 1, 1, 3, 3], [3, 1, 1, -math.inf], [2, 2]])
def test_a_number_finds_the_bin_that_a_search_does(edges):
    spans = [sorted(pair) for pair in itertools.pairwise(edges)]
    for x in [*np.arange(-1, 4, 0.5), math.nan]:
        holding = (
            [at for at, (low, high) in enumerate(spans) if low == x == high]
            or [at for at, (low, high) in enumerate(spans) if low <= x < high]
            or [at for at, (_, high) in enumerate(spans) if x == high]
        )
        assert [po.Bins(edges).find(x)] == (holding or [-1])


@pytest.mark.parametrize(
    ("finding", "at"),
    [(0, 0), (17.9, 0), (18, 1), ("40", 1), (np.float32(65), 2), (1e9, 2), ("18 TO 65", 1)],
)
def test_findings(finding, at):
    net = clinic()
    typed = parse_findings([f"age={finding}"], net.variables)
    linked = address.parse(f"given.age={finding}", net.variables).findings
    for findings in {"age": finding}, typed, linked:
        assert net.given(findings)["ill"]["yes"] == pytest.approx(ILL[at])


@pytest.mark.parametrize("finding", [-1, math.inf, math.nan, True, "old"])
def test_a_finding_without_a_bin_is_refused(finding):
    with pytest.raises(po.DataError, match=r"'age' (takes a finite number from 0|has no state)"):
        clinic().given({"age": finding})


def test_cells_are_numbers_or_labels(tmp_path):
    path = tmp_path / "rows.csv"
    path.write_text("age;id\n17,5;a\n18 To 65;b\n1.200,5;c\nNA;d\n;e\n")
    prior = np.dot([0.2, 0.5, 0.3], ILL)
    assert clinic().predict(path, "ill")["ill=yes"].to_pylist() == pytest.approx(
        [*ILL, prior, prior]
    )
    updated = clinic().update({"age": [3.0, 70, 80, None]})
    assert updated.nodes["age"].seen == pytest.approx([1, 0, 2])


@pytest.mark.parametrize(("cell", "cause"), [("-4", "takes a finite"), ("old", "has no state")])
def test_a_cell_without_a_bin_is_refused_by_its_line(tmp_path, cell, cause):
    path = tmp_path / "rows.csv"
    path.write_text(f"age,ill\n3,no\n0 to 18,no\n{cell},yes\n")
    with pytest.raises(po.DataError, match=f"line 4, column 'age': 'age' {cause}"):
        clinic().update(path)


def test_saving_and_pickling_keep_the_bins(tmp_path):
    ages = po.Bins([-math.inf, 0.5, 1.5, math.inf], labels=[0, 1, "2"], seen=(0, 2))
    po.write(clinic(ages), tmp_path / "net.json")
    for net in po.read(tmp_path / "net.json"), pickle.loads(pickle.dumps(clinic(ages))):
        assert repr(net.variables["age"]) == repr(ages)
        assert net.given({"age": 1.2})["ill"]["yes"] == pytest.approx(ILL[1])


@pytest.mark.parametrize("ending", WRITTEN)
@pytest.mark.parametrize(
    "ages",
    [AGES, po.Bins([9, 5, 0, 0], ["a b", 3, "c"]), po.Bins([-math.inf, 1, 2, 3], seen=(0, 3))],
)
def test_every_format_gives_the_bins_back(tmp_path, ending, ages):
    net = po.read(write_quietly(clinic(ages), tmp_path / f"a{ending}"))
    assert repr(net.variables["age"]) == repr(ages)


def test_a_stand_in_keeps_the_signs_of_its_edges(tmp_path):
    text = write_quietly(clinic(po.Bins([-math.inf, -2, -1, 1])), tmp_path / "a.bif").read_text()
    assert "under_minus_2, minus_2_to_minus_1, minus_1_to_1" in text


def test_pyagrum_reads_a_net_file_with_bins(tmp_path):
    pyagrum = pytest.importorskip("pyagrum")
    path = write_quietly(clinic(po.Bins([-math.inf, -1e-7, 65, math.inf])), tmp_path / "a.net")
    theirs = pyagrum.loadBN(str(path))  # an engine does not keep its network alive
    engine = pyagrum.LazyPropagation(theirs)
    assert engine.posterior("ill").tolist() == pytest.approx([0.3, 0.7])


def test_edges_that_were_edited_in_hugin_win(tmp_path):
    text = write_quietly(clinic(), tmp_path / "a.net").read_text()
    net = opened(tmp_path, ".net", edited(text, ("(0.0 18.0 65.0 infinity)", "(0 21 65 120)")))
    assert net.variables["age"].edges == (0, 21, 65, 120)


def test_neticas_levels_are_bins_under_their_old_labels(tmp_path):
    states = opened(tmp_path, ".dne", DNE_DIAGRAM).variables["c"]
    assert (states, states.edges) == (("-INFINITY to 0", "0 to 10"), (-math.inf, 0, 10))


def test_far_outside():
    far = po.Bins([-math.inf, math.inf], seen=(10, 20)).far_outside([-1, 0, 30, 31, math.nan])
    assert far.tolist() == [True, False, False, True, False]
    codes = po.Bins([-math.inf, 1.5, math.inf], labels=[1, 2], seen=(1, 2))
    assert codes.far_outside([1, 2, 3]).tolist() == [False, False, True]
    assert not AGES.far_outside(1e300)


@pytest.mark.parametrize(
    "arguments",
    [
        *[[edges] for edges in (3, "12", [1], [0, 2, 1], [1, 1, 1], [0, math.nan], [0, "a"])],
        [[0, math.inf, math.inf]],
        [[0, 1, 2], ["one"]],
        [[0, 18, 65], [0, 1]],
        [[0, 1], None, (2, 1)],
    ],
)
def test_bad_bins_are_refused(arguments):
    with pytest.raises(po.ModelError):
        po.Bins(*arguments)


def test_bins_gain_no_state():
    with pytest.raises(po.ModelError, match="are bins"):
        clinic().with_state("age", "unknown", like=20)
