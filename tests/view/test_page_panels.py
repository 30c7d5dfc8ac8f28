"""The page's targets, policies, steps in time and changed rows."""

import pytest

import posteriori as po
from tests.view.driving import settle, viewing
from tests.view.steps import (
    cells,
    chips,
    choose,
    click,
    marked,
    numbers,
    open_table,
    press,
    ranking,
    saved,
    visit,
)


def test_the_circuit_is_diagnosed(page, circuit):
    visit(page, circuit)
    for wire in "abe":
        click(page, wire, 1)
    for gate in "g1", "g2", "g3":
        choose(page, "#add-target", gate)
    assert [numbers(page, gate)[1] for gate in ("g1", "g2", "g3")] == ["1%", "50.3%", "50.3%"]
    best = sorted(ranking(page, "explanations")[:2])
    assert best == [["g2 = abnormal", "49.3%"], ["g3 = abnormal", "49.3%"]]
    assert ranking(page, "tests")[0][0] == "d"
    assert ranking(page, "impact")[0] == [
        "e = 1",
        "+49.3 points",
        "abnormal: 1% without it, 50.3% with it",
    ]


def test_a_diagram_follows_its_best_strategy(page):
    with viewing("example:oil") as url:
        visit(page, url)
        assert page.inner_text("#status") == "Expected utility 22.5. Best test: yes"
        options, policy = ranking(page, "policies")[:2], ranking(page, "policies")[2:]
        assert options == [["yes (best)", "22.5"], ["no", "20"]]
        assert policy[0] == ["reading = closed", "yes", "yes: 87.5, no: 0"]
        assert ranking(page, "tests") == [["site", "32.5"]]
        click(page, "reading", 2)
        assert "depends on the decision 'test'" in page.inner_text("body")
        click(page, "test", 0)
        click(page, "reading", 2)
        assert page.inner_text("#status") == "Expected utility -10. Best drill: no"
        assert numbers(page, "drill") == ["0%", "100%"]
        assert ranking(page, "policies") == [["yes", "-40.4878"], ["no (best)", "-10"]]
        open_table(page, "drill")
        assert cells(page, "#details-table") == [["best", "yes", "no"], ["no", "-30.4878", "0"]]


def test_a_dynamic_network_takes_findings_by_step_and_shows_beliefs_over_time(page, tmp_path):
    with viewing("example:umbrella", "--steps", "3") as url:
        visit(page, url)
        click(page, "umbrella[0]", 0)
        page.locator("#timeline tr", has_text="umbrella = yes").locator("td").nth(1).click()
        settle(page)
        assert cells(page, "#timeline")[1] == ["rain = yes", "88.3%", "88.3%", "65.3%"]
        open_table(page, "rain[2]")
        press(page, "Change rain[2], if rain[1] = yes")
        choose(page, "form input >> nth=0", "1")
        assert cells(page, "#timeline")[1] == ["rain = yes", "90.8%", "96.9%", "97.8%"]
        saved(page, "#download").save_as(tmp_path / "changed.json")
    assert po.read(tmp_path / "changed.json").nodes["rain"].rows.tolist() == [[1, 0], [0.3, 0.7]]


def test_a_changed_row_shows_what_follows_and_is_saved_or_undone(page, cold, tmp_path):
    visit(page, cold + "#given.sore+throat=yes")
    open_table(page, "sore throat")
    press(page, "Change sore throat, if cold = no")
    page.fill("form input >> nth=0", "0.1")
    assert page.input_value("form input >> nth=1") == "0.9"
    choose(page, "form input >> nth=1", "0.5")
    assert "must sum to 1" in page.inner_text("#alert")
    choose(page, "form input >> nth=1", "0.9")
    assert cells(page, "#details-table")[2] == ["Change", "no", "0.1000", "0.9000"]

    page.reload()
    settle(page)
    assert chips(page, "rows") == ["sore throat, if cold = no (yes: 0.1, no: 0.9)"]
    assert (numbers(page, "cold")[0], marked(page, "edited")) == ("40%", ["sore throat"])
    saved(page, "#download").save_as(tmp_path / "changed.json")
    changed = po.read(tmp_path / "changed.json")
    assert changed.given({"sore throat": "yes"})["cold"]["yes"] == pytest.approx(0.4)
    page.click("#undo")
    settle(page)
    assert (page.url, numbers(page, "cold")[0]) == (cold + "#given.sore+throat=yes", "25%")


def test_a_cause_of_a_noisy_node_is_changed(page, pump):
    visit(page, pump + "#given.fault=broken&given.age=30")
    choose(page, "#search", "alarm")
    open_table(page, "alarm")
    press(page, "Change The alarm, if Pump fault = broken")
    choose(page, "form input", "0.25")
    assert numbers(page, "alarm") == ["75%", "25%"]


def test_a_pattern_is_one_chip_for_many_targets(page, circuit):
    visit(page, circuit)
    choose(page, "#add-target", "g*")
    assert (chips(page, "targets"), marked(page, "target")) == (["g* (3)"], ["g1", "g2", "g3"])
    open_table(page, "g2")
    press(page, "Remove the target", within="#details")
    assert page.url == circuit + "#target=g1&target=g3"


def test_the_findings_that_mattered_tell_of_a_fault_that_rose_but_is_still_unlikely(page, circuit):
    visit(page, circuit + "#likelihood.g3=1,10&target=g3")
    assert ranking(page, "impact")[0][1:] == [
        "+8.2 points",
        "abnormal: 1% without it, 9.2% with it",
    ]
