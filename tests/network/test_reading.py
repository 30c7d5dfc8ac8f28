"""All marginals as plain numbers: in dictionaries, and in frames."""

import narwhals as nw
import pytest

import posteriori as po

ODD = {"it's {a}": ['"', "\\", "label0"], "by_slot": [True, 2], "__builtins__": [0, "0"]}


def odd_network():
    return po.Network(
        {n: po.Table(s, [0.2, 0.7, 0.1] if s[2:] else [0.4, 0.6]) for n, s in ODD.items()}
    )


@pytest.mark.parametrize("is_prepared", [True, False])
def test_dictionaries_are_the_same_however_often_they_are_read(is_prepared):
    net = odd_network().prepare() if is_prepared else odd_network()
    marginals = net.given({"by_slot": 2}).marginals()
    expected = repr({name: dict(belief) for name, belief in marginals.items()})
    assert (net._model.labeller is not None) == is_prepared
    assert {repr(marginals.to_dict()) for _ in range(101)} == {expected}
    assert net._model.labeller
    assert marginals.to_dict()["by_slot"] is not marginals.to_dict()["by_slot"]


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
def test_a_frame_has_a_row_for_each_state(library):
    frame = odd_network().given({"by_slot": 2}).marginals().to_frame(library)
    assert type(frame).__module__.startswith(library)
    rows = nw.from_native(frame).rows()
    assert rows[3:5] == [("by_slot", "True", 0), ("by_slot", "2", 1)]
    assert [row[2] for row in rows] == pytest.approx([0.2, 0.7, 0.1, 0, 1, 0.4, 0.6])


def test_a_number_has_one_row_with_its_interval():
    nodes = {"k": po.Table([0, 1], [0.5, 0.5]), "x": po.Gaussian(0, 1), "y": po.Gaussian(0, 1)}
    frame = po.Network(nodes).given({"x": 3}).marginals().to_frame().set_index("variable")
    assert frame.loc["k", "state"].tolist() == [0, 1]
    assert frame.loc["x", "median":].tolist() == [3, 3, 3]
    assert frame.loc["y", "median":].tolist() == pytest.approx([0, -1.959964, 1.959964])


def test_an_unknown_library_is_refused():
    with pytest.raises(po.DataError, match="'polars' or 'pyarrow', not 'numpy'"):
        odd_network().given().marginals().to_frame("numpy")
