"""The page's address and history, and a server that is slow, down or replaced."""

from urllib.parse import urlsplit

import posteriori as po
from posteriori.display.lettering import percent
from tests.view.driving import settle, viewing
from tests.view.networks import LONG, VACCINE, awkward
from tests.view.steps import (
    chips,
    click,
    hold,
    node,
    numbers,
    saved,
    travel,
    visit,
)


def test_reload_back_and_forward_follow_the_findings(page, cold):
    visit(page, cold)
    click(page, "sore throat", 0)
    click(page, "sore throat", 1)
    page.reload()
    settle(page)
    assert numbers(page, "cold")[0] == "5.3%"
    for steps, expected in (-1, "25%"), (-1, "10%"), (1, "25%"):
        travel(page, steps)
        assert numbers(page, "cold")[0] == expected


def test_an_impossible_address_shows_its_findings_and_no_numbers(page, circuit):
    visit(page, circuit + "#given.g3=normal&given.d=1&given.e=1")
    assert "impossible together" in page.inner_text("#alert")
    assert page.locator("#findings li").count() == 3
    assert numbers(page, "g3") == []
    page.locator("#alert").get_by_text("Retract g3").click()
    settle(page)
    assert numbers(page, "g3") == ["0%", "100%"]


def test_an_address_loses_only_what_cannot_be_read(page, circuit):
    visit(page, circuit + "#given.g1=norml&given.a=1&given.z=1&target=g2&target=y")
    for said in "Did you mean 'normal'?", "'z'", "'y'":
        assert said in page.inner_text("#alert")
    assert page.url == circuit + "#given.a=1&target=g2"
    assert numbers(page, "a") == ["0%", "100%"]


def test_a_tab_takes_up_another_model_on_its_port(page, tmp_path):
    coin = po.Table(["heads", "tails"], [0.7, 0.3])
    po.write(po.Network({"coin": coin, **po.examples.cold().nodes}), tmp_path / "more.json")
    with viewing("example:cold") as url:
        visit(page, url)
        click(page, "sore throat", 0)
    with viewing(tmp_path / "more.json", "--port", str(urlsplit(url).port)):
        with page.expect_event("load"):
            node(page, "sore throat").locator(".state").nth(1).click()
        settle(page)
        assert [numbers(page, name)[0] for name in ("coin", "cold")] == ["70%", "5.3%"]


def test_the_case_outlasts_a_server_that_is_down(page, circuit):
    visit(page, circuit)
    for wire in "ab":
        click(page, wire, 1)
    page.route("**/beliefs", lambda route: route.abort())
    travel(page, -1)
    assert chips(page, "findings") == ["a = 1"]
    assert numbers(page, "b") == []
    click(page, "e", 1)
    page.unroute("**/beliefs")
    page.click("#alert >> text=Try again")
    settle(page)
    assert page.url == circuit + "#given.a=1&given.e=1"
    assert numbers(page, "e") == ["0%", "100%"]


def test_export_and_back_count_a_click_that_is_not_yet_answered(page, cold):
    visit(page, cold)
    click(page, "sore throat", 0)
    hold(page, "beliefs", "=no")
    node(page, "sore throat").locator(".state").nth(1).click()
    assert "5.3%" in saved(page, "#export").path().read_text("utf-8")
    travel(page, -1)
    assert page.url == cold + "#given.sore+throat=yes"
    assert numbers(page, "cold")[0] == "25%"


def test_a_panel_that_never_answers_delays_no_repaint(page, cold):
    hold(page, "explanations")
    page.goto(cold + "#target=cold")
    settle(page, busy="main [aria-busy=true]")
    node(page, "sore throat").locator(".state").first.click()
    settle(page, busy="main [aria-busy=true]")
    assert numbers(page, "cold")[0] == "25%"
    assert page.get_attribute("#explanations", "aria-busy") == "true"


def test_the_page_says_what_it_is_waiting_for(page, clinic):
    for question in "intervals", "export":
        hold(page, question)
    page.goto(clinic)
    settle(page, busy="#graph[aria-busy=true]")
    page.click("#export")
    assert page.inner_text("#intervals") == "Finding the intervals…"
    assert page.is_visible("#export[aria-busy=true]")


def test_any_name_survives_the_url(page, clinic):
    visit(page, clinic)
    click(page, LONG.strip(), 1)
    click(page, "喉の痛み", 0)
    page.reload()
    settle(page)
    expected = awkward().given({LONG.strip(): "a=b&c#d+e%20", "喉の痛み": "あり"})
    for name in VACCINE, "風邪":
        assert numbers(page, name) == [percent(p) for p in expected[name].values()]
