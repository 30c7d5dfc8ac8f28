"""The drawing of a dynamic network."""

import re
from xml.etree import ElementTree

import posteriori as po
from posteriori.cli.app import main
from tests.formats.test_time import SAVED


def bands_of(svg):
    """The titles of the cards that start inside each frame."""
    body = ElementTree.fromstring(svg).find("{*}g")
    cards = {
        card.find(".//*[@class='name']").text: float(re.search(r"\d+", card.get("transform"))[0])
        for card in body.findall(".//*[@class='node']")
    }
    frames = zip(body.findall("{*}rect"), body.findall("{*}text"), strict=True)
    return {
        caption.text: {
            title for title, x in cards.items() if 0 < x - int(box.get("x")) < int(box.get("width"))
        }
        for box, caption in frames
    }


def test_each_card_stands_in_its_band(tmp_path):
    assert main(["convert", str(SAVED), str(tmp_path / "a.svg")]) == 0
    assert bands_of((tmp_path / "a.svg").read_text("utf-8")) == {
        "Earlier steps": {"state[t-1]", "level[t-1]", "echo[t-2]"},
        "This step": {"state", "level", "Größe", "echo", "alarm"},
        "Static": {"site"},
    }


def test_names_stay_text_and_empty_bands_are_left_out():
    net = po.DynamicNetwork({"<b>&": po.Table([0, 1], [0.5, 0.5])}, title="</svg>")
    assert bands_of(net.to_svg()) == {"This step": {"<b>&"}}


def test_a_notebook_is_told_of_a_network_too_large_to_draw():
    net = po.DynamicNetwork(dict.fromkeys(map(str, range(5001)), po.Table([0, 1], [0.5, 0.5])))
    assert "A drawing holds up to" in net._repr_html_()


def test_an_ordinary_network_is_drawn_with_its_beliefs(tmp_path):
    for name, shown in ("cold", "sore throat"), ("oil", "expected"):
        assert main(["convert", f"example:{name}", str(tmp_path / f"{name}.svg")]) == 0
        assert shown in (tmp_path / f"{name}.svg").read_text("utf-8")
