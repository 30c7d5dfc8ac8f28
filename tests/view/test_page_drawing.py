"""What the page draws, and how one moves about it."""

from xml.etree import ElementTree

import pytest

import posteriori as po
from posteriori.display.lettering import percent
from tests.view.driving import settle, viewing
from tests.view.networks import ALIKE, MARKUP, awkward
from tests.view.steps import (
    cells,
    choose,
    click,
    marked,
    node,
    numbers,
    open_table,
    ranking,
    saved,
    visit,
)


def test_a_drag_pans_without_observing_and_the_wheel_zooms(page, cold):
    visit(page, cold)
    row = node(page, "cold").locator(".state").first
    start = row.bounding_box()
    page.mouse.move(start["x"] + 9, start["y"] + 9)
    page.mouse.down()
    page.mouse.move(start["x"] + 109, start["y"] + 59, steps=2)
    page.mouse.up()
    settle(page)
    assert page.url == cold
    assert row.bounding_box()["x"] == pytest.approx(start["x"] + 100, abs=0.1)
    page.dispatch_event("#graph", "wheel", {"deltaY": -100})
    assert row.bounding_box()["width"] > 1.1 * start["width"]
    page.click("#fit")
    assert row.bounding_box() == pytest.approx(start)


def test_the_export_is_the_library_s_drawing(page, cold):
    visit(page, cold + "#given.sore+throat=yes")
    svg = saved(page, "#export").path().read_text("utf-8")
    assert svg == po.examples.cold().given({"sore throat": "yes"}).to_svg()
    assert "25%" in ElementTree.fromstring(svg).itertext()


def test_markup_in_a_label_is_shown_as_text(page, clinic):
    visit(page, clinic)
    click(page, MARKUP, 0)
    choose(page, "#add-target", "風邪")
    assert ranking(page, "impact")[0][0] == f"{MARKUP} = <b>bold</b>"
    open_table(page, MARKUP)
    page.fill("#search", "<img")

    assert node(page, MARKUP).locator(".state text").all_text_contents() == [
        "<b>bold</b>",
        "\\x1b[31mred",
    ]
    for place in "h1", "#details-title", "#details-body", "#findings", "#search-list":
        assert MARKUP in page.inner_text(place)
    assert "P(<b>bold</b>)" in page.inner_text("#details-table")
    assert page.locator("body img, body b, body script").count() == 0
    assert page.evaluate("() => window.ran") is None


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_text_fits_its_card_and_stands_out_from_it(page, clinic, scheme):
    page.emulate_media(color_scheme=scheme)
    visit(page, clinic)
    spills = page.evaluate("""() => [...document.querySelectorAll(".node text")].filter((text) => {
        const node = text.closest(".node");
        const limit = node.querySelector(text.closest(".state") ? ".track" : ".card").getBBox();
        const { x, width } = text.getBBox();
        return x < 0 || x + width > limit.x + (text.closest(".state") ? 0 : limit.width);
    }).map((text) => text.textContent)""")
    assert spills == []

    def grey(selector):
        fill = page.evaluate("s => getComputedStyle(document.querySelector(s)).fill", selector)
        return sum(map(int, fill[4:-1].split(","))) / 3

    assert (grey(".card") - grey(".number")) * (1 if scheme == "light" else -1) > 180


def test_a_large_network_opens_readable_and_search_reaches_every_part(page, shared):
    path = shared / "networks" / "bnlearn" / "pigs.bif.gz"
    net = po.read(path)
    *_, parent, name = net.variables
    with viewing(path, "--given", f"{parent}=0") as url:
        visit(page, url)
        assert page.is_visible("#overview")
        assert 0 < page.locator(".node:not(.away)").count() < 100
        click(page, parent, 2)
        for each in name, *net.nodes[parent].parents, next(iter(net.variables)):
            choose(page, "#search", each)
            assert node(page, each).is_visible()
            assert marked(page, "found") == [each]
            assert numbers(page, each) == list(map(percent, net.given({parent: 2})[each].values()))
        open_table(page, each)
        assert page.is_hidden("#overview")


def test_no_two_states_of_a_card_look_the_same(page, pump):
    visit(page, pump)
    states = node(page, "history").locator(".state")
    shown = states.locator("text").all_text_contents()
    for word in "present", "absent", "以上", "未満":
        assert [word in text for text in shown] == [word in state for state in ALIKE]
    assert states.locator("title").all_text_contents() == ALIKE


def test_search_brings_a_card_near_and_marks_it(page, pump):
    visit(page, pump)
    page.click("#fit")
    page.click("#zoom-in")
    choose(page, "#search", "pump fault")
    assert marked(page, "found") == ["fault"]
    assert node(page, "fault").locator(".number").first.bounding_box()["height"] > 10
    assert numbers(page, "fault") == [">99.9%", "6e-8"]


def test_a_narrow_page_shows_the_status_and_the_numbers_of_tables_and_intervals(page, clinic):
    page.set_viewport_size({"width": 420, "height": 800})
    visit(page, clinic + "#given.喉の痛み=あり")
    choose(page, "#search", "風邪")
    open_table(page, "風邪")
    low, high = awkward().given({"喉の痛み": "あり"}).interval("風邪", "ひいている")
    assert cells(page, "#details-belief")[1][-1] == f"{low:.4f} to {high:.4f}"
    for part in page.locator("#status, #details td").all():
        box = part.bounding_box()
        assert 0 <= box["x"] < box["x"] + box["width"] <= 420
        assert part.evaluate("(part) => part.scrollWidth <= part.clientWidth")
