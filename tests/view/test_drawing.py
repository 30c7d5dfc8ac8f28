"""The drawing and the tables of a notebook, read back as XML."""

import itertools
import re
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import numpy as np
import pytest

import posteriori as po
from posteriori.display import layout
from posteriori.display.lettering import length, percent, shortened, told_apart, wrapped
from posteriori.display.packing import packed
from posteriori.printing import html
from posteriori.queries.drawing import drawing_of, prior_of, readings
from tests.view.networks import MARKUP, awkward


def of_class(element, kind):
    return [each for each in element.iter() if kind in each.get("class", "").split()]


def cards(beliefs):
    return dict(
        zip(beliefs, of_class(ElementTree.fromstring(beliefs.to_svg()), "node"), strict=True)
    )


def shares(card, kind, pattern):
    """Where the marks of one kind lie along their bars, from 0 to 1."""
    left, full = map(float, re.match(r"M(\S+) \S+?h([\d.]+)", steps(card, "track")).groups())
    return [(float(x) - left) / full for x in re.findall(pattern, steps(card, kind))]


def steps(card, kind):
    return of_class(card, kind)[0].get("d")


def overlaps(corners, sizes):
    starts, ends = np.array(corners), np.add(corners, sizes)
    meet = ((starts[:, None] < ends) & (starts < ends[:, None])).all(axis=2)
    return (meet.sum() - len(starts)) // 2


def random_graph(count, rng):
    sizes = rng.integers([120, 60], [260, 300], (count, 2)).tolist()
    arcs = {
        tuple(sorted(rng.choice(count, 2, replace=False).tolist())) for _ in range(2 * count - 2)
    }
    return sizes, sorted(arcs)


def test_bars_numbers_and_prior_marks_say_the_same_as_the_beliefs():
    cold, throat = cards(po.examples.cold().given({"sore throat": "yes"})).values()
    assert [text.text for text in of_class(cold, "number")] == ["25%", "75%"]
    assert re.findall(r"h([\d.]+)", steps(cold, "bar")) == ["22.5", "67.5"]
    assert re.findall(r"h([\d.]+)", steps(cold, "track")) == ["90.0", "90.0"]
    assert shares(cold, "prior", r"M(\S+)") == pytest.approx([0.1, 0.9], abs=0.001)
    assert of_class(throat, "seen")
    assert not of_class(cold, "seen") + of_class(cold, "interval")


def test_whiskers_span_the_credible_interval():
    beliefs = awkward().given({"喉の痛み": "あり"})
    ends = shares(cards(beliefs)["風邪"], "interval", r"[MH]([\d.]+)")
    assert ends[:2] == pytest.approx(beliefs.interval("風邪", "ひいている"), abs=0.001)


def test_the_key_says_when_intervals_cost_too_much():
    svg = po.examples.circuit().with_strength(10).given(work_limit=5000).to_svg()
    assert "intervals left out" in svg
    assert 'class="number"' in svg


@pytest.mark.parametrize("name", ["体温", "coughs"])
def test_a_curve_is_what_the_other_findings_predict(name):
    beliefs = awkward().given({"体温": 37.5, "coughs": 7})
    curve = readings(beliefs, prior_of(beliefs), None)[list(beliefs).index(name)]
    for drawn, belief in (curve.posterior, beliefs.without(name)), (curve.prior, awkward().given()):
        assert drawn == pytest.approx(np.exp(belief[name].log_density(curve.x)))
    assert curve.value == beliefs.findings[name]


def test_a_notebook_shows_the_same_drawing():
    net = po.examples.circuit()
    assert net.given().to_svg() in net._repr_html_()
    assert net.given({"e": 1}).to_svg() in net.given({"e": 1})._repr_html_()


def test_a_notebook_shows_why_there_are_no_beliefs():
    impossible = po.examples.circuit().given({"g3": "normal", "d": 1, "e": 1})
    assert "impossible together" in impossible._repr_html_()
    assert 'class="number"' not in impossible._repr_html_()
    with pytest.raises(po.ImpossibleFindings):
        impossible.to_svg()


def test_markup_stays_text_in_every_html_and_svg():
    net = awkward()
    beliefs = net.given({"喉の痛み": "あり"})
    results = [net, beliefs, beliefs.marginals(), beliefs[MARKUP], net.nodes[MARKUP]]
    results += [beliefs.joint(MARKUP, "風邪"), beliefs.most_probable(2, [MARKUP])]
    for result in results:
        root = ElementTree.fromstring(f"<all>{result._repr_html_()}</all>")
        assert not {each.tag.rpartition("}")[2] for each in root.iter()} & {"b", "img", "script"}
        assert "<b>bold</b>" in "".join(root.itertext())


def test_what_xml_cannot_hold_is_spelt_out():
    text = ElementTree.fromstring(html.paragraph("\0\ud800\uffff\u202e'")).text
    assert text == "\\x00\\ud800\\uffff\\u202e'"


def test_a_factor_graph_has_lines_without_heads():
    graph = po.FactorGraph(dict.fromkeys("abc", (0, 1)), {("a", "b", "c"): np.ones((2, 2, 2))})
    [arcs] = of_class(ElementTree.fromstring(graph.given().to_svg()), "arcs")
    assert [len(arc) for arc in arcs] == [1, 1, 1]


def test_very_many_states_share_the_last_row():
    [card] = cards(po.Network({"x": po.Table(range(1000), [0.001] * 1000)}).given()).values()
    assert [text.text for text in of_class(card, "number")] == ["0.1%"] * 100 + ["90%"]
    assert "900 more" in card.itertext()


def test_too_large_a_network_is_refused(monkeypatch):
    monkeypatch.setattr(layout, "MOST_BOXES", 7)
    with pytest.raises(po.TooLarge, match="up to 7 variables"):
        po.examples.circuit().given().to_svg()
    assert "up to 7 variables" in po.examples.circuit()._repr_html_()


@pytest.mark.parametrize("count", [1, 2, 7, 25, 200])
def test_no_boxes_overlap_whatever_places_are_wished(count):
    rng = np.random.default_rng(count)
    sizes, arcs = random_graph(count, rng)
    scattered = rng.normal(size=(count, 2))
    for places in scattered, scattered.round(), 1e307 * scattered, scattered * [1e-320, 0], None:
        wishes = [None] * count if places is None else list(map(tuple, places.tolist()))
        found = layout.arranged(sizes, arcs, wishes)
        assert overlaps(found.corners, sizes) == 0
        assert np.isfinite([*found.corners, *itertools.chain(*found.routes)]).all()
        assert (np.add(found.corners, sizes) <= np.add(found.size, 1e-6)).all()


def test_a_file_s_places_keep_their_arrangement():
    places = {"a": (500, 40), "b": (20, 45), "c": (260, 20), "d": (250, 300)}
    net = po.Network({n: po.Table([0, 1], [0.5, 0.5], position=at) for n, at in places.items()})
    corners = drawing_of(net._model).layout.corners
    assert (np.argsort(corners, axis=0) == np.argsort([*places.values()], axis=0)).all()


def assert_arcs_join_their_boxes_and_pass_under_none(sizes, arcs, centres, routes, tolerance):
    for arc, route in zip(arcs, routes, strict=True):
        points = np.concatenate([np.linspace(*piece, 30) for piece in itertools.pairwise(route)])
        depths = (np.divide(sizes, 2) - abs(points[:, None] - centres)).min(axis=2)
        assert depths.max() < tolerance
        assert depths[[0, -1], arc] == pytest.approx([0, 0], abs=tolerance)


def test_packed_arcs_join_their_boxes_and_pass_under_none():
    sizes, arcs = random_graph(80, np.random.default_rng(0))
    assert_arcs_join_their_boxes_and_pass_under_none(sizes, arcs, *packed(sizes, arcs), 1e-6)


@pytest.mark.parametrize(("direction", "axis"), [("TB", 1), ("LR", 0)])
def test_layers_put_parents_first_and_are_the_same_in_any_thread(direction, axis):
    rng = np.random.default_rng(0)
    graphs = [random_graph(count, rng) for count in range(2, 18)]
    graphs += [(sizes, arcs[::4]) for sizes, arcs in graphs]  # in several parts
    layouts = [layout.layered(*graph, direction) for graph in graphs]
    for (sizes, arcs), (corners, routes, _) in zip(graphs, layouts, strict=True):
        assert overlaps(corners, sizes) == 0
        assert all(corners[parent][axis] < corners[child][axis] for parent, child in arcs)
        centres = np.add(corners, np.divide(sizes, 2))
        assert_arcs_join_their_boxes_and_pass_under_none(sizes, arcs, centres, routes, 2)
    with ThreadPoolExecutor(4) as threads:
        again = threads.map(lambda graph: layout.layered(*graph, direction), graphs[::-1])
        assert list(again) == layouts[::-1]


@pytest.mark.parametrize(
    "path",
    [
        *("bnlearn/alarm.bif.gz", "bnlearn/hepar2.bif.gz", "bnlearn/munin.bif.gz"),
        *("dne/old_alarm.dnet", "net/hugin_alarm.net", "xdsl/genie30_covid.xdsl"),
    ],
)
def test_no_cards_of_a_public_network_overlap(shared, path):
    drawing = drawing_of(po.read(shared / "networks" / path)._model)
    assert overlaps(drawing.layout.corners, [(c.width, c.height) for c in drawing.cards]) == 0


def test_only_certainty_reads_as_0_or_100_percent():
    chances = (
        0,
        1e-300,
        6e-8,
        9.6e-6,
        0.00049,
        0.00096,
        0.25,
        100 / 199,
        0.9994,
        0.9995,
        1 - 1e-16,
        1,
    )
    assert " ".join(map(percent, chances)) == (
        "0% 1e-300 6e-8 0.001% 0.05% 0.1% 25% 50.3% 99.9% >99.9% >99.9% 100%"
    )


def test_long_text_breaks_between_words_and_keeps_its_end():
    assert wrapped("R_LNLT1_APB_DE_REGEN", 10, 100, 3) == ["R_LNLT1_APB_DE_", "REGEN"]
    assert wrapped("風邪をひいている", 10, 50, 3) == ["風邪をひい", "ている"]
    short = shortened("blood pressure " * 10_000 + "at noon", 10, 150)
    assert re.fullmatch("blood.*….*at noon", short)
    assert length(short, 10) <= 150


def test_a_diagram_has_the_usual_shapes():
    svg = po.examples.oil().solve().to_svg()
    assert (svg.count('"node decision"'), svg.count('"node utility"')) == (2, 2)
    assert svg.count('class="information"') == 1
    assert "expected 32.5" in svg
    assert '"node utility"' in po.examples.oil()._repr_html_()


def test_a_curve_misses_no_point_mass_or_narrow_peak():
    nodes = {"a": po.Table([0, 1, 2], [0.2, 0.5, 0.3])}
    nodes["x"] = po.Gaussian([0, 1.003, 3], [0, 1e-6, 0], parents=["a"])
    curve = readings(po.Network(nodes).given(), None, None)[1]
    masses = np.array(curve.posterior) * (curve.x[1] - curve.x[0])
    assert masses[masses > 1e-9] == pytest.approx([0.2, 0.5, 0.3])


@pytest.mark.parametrize(
    ("states", "shown"),
    [
        (
            [f"the patient says pain is {w} during any exercise" for w in ("present", "absent")],
            "absent",
        ),
        (["現在も毎日二十本以上喫煙している", "現在も毎日二十本未満喫煙している"], "未満"),
        ([1, "1"], "2. 1"),
    ],
)
def test_no_two_states_of_a_card_look_the_same(states, shown):
    first, second = told_apart(states, 12, 170)
    assert shown in second
    assert shown not in first


def test_a_value_off_the_axis_is_an_arrow_and_one_near_it_widens_the_axis():
    net = po.Network({"x": po.Gaussian(0, 1)})
    for value, mark, other in (3, "measured", "beyond"), (-40, "beyond", "measured"):
        card = cards(net.given({"x": value}))["x"]
        assert of_class(card, mark)
        assert not of_class(card, other)


def test_a_learnt_arc_shows_its_probability_and_that_of_a_likely_reverse():
    net = po.learn({"a": ["x", "y"] * 30, "b": ["x", "y"] * 30})
    [arc], chances = net.arcs, net.arc_probabilities
    [text] = of_class(ElementTree.fromstring(net.given().to_svg()), "chance")
    assert text.text == f"{chances[arc]:.0%}+{chances[arc[::-1]]:.0%}"
