"""Ranked results as data frames."""

import pyarrow as pa
import pytest

import posteriori as po
from posteriori.errors import MissingExtra
from posteriori.examples import circuit
from posteriori.printing import frames
from tests.naive import binary

GATES = ["g1", "g2", "g3"]
BROKEN = circuit().given({"a": 1, "b": 1, "e": 1})
LIBRARIES = pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])


def columns(ranking, library):
    frame = ranking.to_frame(library)
    assert type(frame).__module__.startswith(library)
    return pa.table(frame).to_pydict()


@LIBRARIES
def test_plain_fields_are_the_columns(library):
    for ranking in BROKEN.next_tests(GATES), BROKEN.conflict():
        fields = ranking[0].to_dict()
        assert columns(ranking, library) == {f: [getattr(r, f) for r in ranking] for f in fields}


@LIBRARIES
def test_an_explanation_has_a_column_for_each_variable(library):
    best = BROKEN.most_probable(3, GATES)
    found = columns(best, library)
    assert [*found] == ["states.g1", "states.g2", "states.g3", "probability", "log_probability"]
    assert found["states.g2"] == [row.states["g2"] for row in best]


@LIBRARIES
def test_findings_of_several_kinds_and_the_rows_of_tables_are_text(library):
    reading = po.Measurement(po.NormalModel.from_mean([0, 2], 5, sd=1), ["T"])
    sign = po.Table(["no", "yes"], [[0.9, 0.1], [0.2, 0.8]], ["T"])
    net = po.Network({"T": binary(0.3), "m": reading, "s": sign})
    impact = net.given({"m": 0.9, "s": "yes"}).impact("T")
    found = columns(impact, library)
    assert found["finding"] == ["yes", "0.9"]
    assert found["without.1"] == [row.without[1] for row in impact]
    entries = net.given({"s": "yes"}).sensitivity("T", 1)
    assert set(columns(entries, library)["given"]) == {"", "T=0", "T=1"}


@LIBRARIES
def test_no_rows_give_an_empty_frame(library):
    assert len(circuit().given().impact("g1").to_frame(library)) == 0


def test_pandas_is_the_default_and_may_be_missing(monkeypatch):
    monkeypatch.setattr(frames, "find_spec", lambda _: None)
    with pytest.raises(MissingExtra, match="pandas is not installed"):
        BROKEN.conflict().to_frame()
