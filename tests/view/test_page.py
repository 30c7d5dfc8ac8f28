"""The page in a real browser."""

from urllib.parse import urlsplit
from xml.etree import ElementTree

import pytest

import posteriori as po
from posteriori.display.lettering import percent
from tests.view.driving import settle, viewing
from tests.view.networks import ALIKE, LONG, MARKUP, VACCINE, assorted, awkward
from tests.view.steps import (
    cells,
    chips,
    choose,
    click,
    hold,
    marked,
    node,
    numbers,
    open_table,
    press,
    ranking,
    saved,
    travel,
    visit,
)


@pytest.fixture(scope="module")
def cold(browser):
    with viewing("example:cold") as url:
        yield url


@pytest.fixture(scope="module")
def circuit(browser):
    with viewing("example:circuit") as url:
        yield url


def served(net, folders):
    po.write(net, path := folders.mktemp("view") / "model.json")
    with viewing(path) as url:
        yield url


@pytest.fixture(scope="module")
def clinic(browser, tmp_path_factory):
    yield from served(awkward(), tmp_path_factory)


@pytest.fixture(scope="module")
def pump(browser, tmp_path_factory):
    yield from served(assorted(), tmp_path_factory)


@pytest.fixture(scope="module")
def ages(browser, tmp_path_factory):
    rows = {"group": ["old"] * 40 + ["young"] * 40, "age": [70 - at / 1.5 for at in range(80)]}
    yield from served(po.learn(rows, {"age": ["group"]}), tmp_path_factory)


def test_a_click_takes_the_cold_from_10_to_25_percent_and_another_takes_it_back(page, cold):
    visit(page, cold)
    assert numbers(page, "cold") == ["10%", "90%"]
    prior_mark = node(page, "cold").locator(".prior").get_attribute("d")
    click(page, "sore throat", 0)
    assert numbers(page, "cold") == ["25%", "75%"]
    assert node(page, "cold").locator(".prior").get_attribute("d") == prior_mark
    assert page.inner_text("#status") == "P(findings) = 0.2400"
    click(page, "sore throat", 0)
    assert numbers(page, "cold") == ["10%", "90%"]
    assert page.url == cold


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


def test_quick_clicks_all_count_and_shift_allows_several_states(page, circuit):
    visit(page, circuit)
    page.evaluate("""() => ["a", "b"].forEach((name) => document
        .querySelector(`[data-name=${name}] .state`)
        .dispatchEvent(new MouseEvent("click", { bubbles: true })))""")
    settle(page)
    click(page, "a", 1, modifiers=["Shift"])
    assert chips(page, "findings") == ["b = 0", "a = 0 or 1"]
    assert numbers(page, "a") == ["50%", "50%"]
    page.click("#clear")
    settle(page)
    assert page.url == circuit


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


def test_a_conflict_is_shown_and_the_last_good_state_is_kept(page, circuit):
    visit(page, circuit + "#given.a=1&given.g3=normal&given.d=1")
    before = page.url, page.locator(".number").all_text_contents()
    click(page, "e", 1)
    assert "impossible together: g3 = normal, d = 1, e = 1" in page.inner_text("#alert")
    assert marked(page, "conflict") == ["d", "g3", "e"]
    assert (page.url, page.locator(".number").all_text_contents()) == before

    page.locator("#alert").get_by_text("Retract g3").click()
    settle(page)
    assert numbers(page, "g3") == ["0%", "100%"]
    assert page.is_hidden("#alert")
    assert not marked(page, "conflict")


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


def test_the_second_half_of_a_double_click_observes_nothing_new(page, cold):
    visit(page, cold)
    open_table(page, "cold")
    node(page, "cold").locator(".state").first.dispatch_event("click", {"detail": 2})
    assert page.url == cold


def test_the_keyboard_observes_no_state_that_is_not_drawn(page, pump):
    visit(page, pump)
    page.focus("#export")
    for key in "Tab", "ArrowDown", *"0---":
        page.keyboard.press(key)
    assert page.is_visible("#graph.far")
    page.focus("#graph .state[tabindex='0']")
    page.keyboard.press("Enter")
    assert page.url == pump


def test_numbers_are_entered_as_meant_and_flagged_when_far_out(page, ages):
    visit(page, ages + "#target=group")
    assert ranking(page, "tests")[0][0] == "age"
    node(page, "age").locator(".field").click()
    page.keyboard.type("4")
    node(page, "group").hover()
    view = page.get_attribute("#graph > g", "transform")
    page.mouse.wheel(0, 100)
    page.wait_for_selector(f"#graph > g:not([transform='{view}'])")
    page.keyboard.type("0\n")
    settle(page)
    assert chips(page, "findings") == ["age = 40"]

    node(page, "age").locator(".field").click()
    page.keyboard.type("forty")
    click(page, "group", 0, delay=300)  # the refusal may come before the click ends, or after
    assert "needs a number" in page.inner_text("#alert")
    assert chips(page, "findings") == ["age = 40", "group = old"]

    node(page, "age").locator(".field").click()
    choose(page, "#measure", "999")
    assert "age=999 lies far outside" in page.inner_text("#alert")
    assert node(page, "age").locator(".value").text_content() == "999 (off the axis)"
    assert node(page, "age").locator(".beyond").is_visible()


def test_quick_edits_end_as_slow_ones_would(page, circuit):
    visit(page, circuit + "#given.g3=normal&given.d=1")
    page.evaluate("""() => ["e", "a"].forEach((name) => document
        .querySelectorAll(`[data-name=${name}] .state`)[1]
        .dispatchEvent(new MouseEvent("click", { bubbles: true })))""")
    settle(page)
    assert page.url == circuit + "#given.g3=normal&given.d=1&given.a=1"
    assert marked(page, "conflict") == ["d", "g3", "e"]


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


def test_the_keyboard_does_everything(page, cold):
    def strike(*keys):
        for key in keys:
            page.keyboard.press(key)
        settle(page)

    visit(page, cold)
    page.focus("#export")
    strike("Tab", "t", *["ArrowDown"] * 4, "Enter")
    assert page.url == cold + "#given.sore+throat=yes&target=cold"
    focused = page.locator(":focus")
    assert focused.get_attribute("aria-label") == "sore throat = yes: 100%"
    assert focused.get_attribute("aria-pressed") == "true"

    strike("/", *"THRO", "Enter", "Enter")
    rows = page.locator("#details-table tr")
    assert [row.split() for row in rows.all_inner_texts()] == [
        ["cold", "P(yes)", "P(no)"],
        ["Change", "yes", "0.6000", "0.4000"],
        ["Change", "no", "0.2000", "0.8000"],
    ]
    strike("Escape")
    assert page.is_hidden("#details")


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


def test_any_name_survives_the_url(page, clinic):
    visit(page, clinic)
    click(page, LONG.strip(), 1)
    click(page, "喉の痛み", 0)
    page.reload()
    settle(page)
    expected = awkward().given({LONG.strip(): "a=b&c#d+e%20", "喉の痛み": "あり"})
    for name in VACCINE, "風邪":
        assert numbers(page, name) == [percent(p) for p in expected[name].values()]


def test_a_typed_number_is_a_finding_and_intervals_follow(page, clinic):
    def type_in(text):
        node(page, "体温").locator(".field").click()
        choose(page, "#measure", text)

    visit(page, clinic)
    other_curve = node(page, "coughs").locator(".curve").get_attribute("d")
    type_in("３７．５")  # as a Japanese keyboard types it
    expected = awkward().given({"体温": 37.5})["風邪"]
    assert numbers(page, "風邪") == [percent(p) for p in expected.values()]
    assert node(page, "coughs").locator(".curve").get_attribute("d") != other_curve
    assert node(page, "風邪").locator(".interval").is_visible()

    type_in("warm")
    assert "needs a number" in page.inner_text("#alert")
    assert node(page, "体温").locator(".value").text_content() == "37.5"
    type_in("")
    assert page.url == clinic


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


def test_a_number_finds_its_bin_and_any_state_can_be_typed(page, pump):
    visit(page, pump)
    page.click("#fit")
    node(page, "town").locator(".rest").click()
    settle(page)
    press(page, "Type a state")
    choose(page, "form input", "town 117")
    choose(page, "#search", "age")
    press(page, "Type a number")
    choose(page, "form input", "400")
    assert chips(page, "findings") == ["town = town 117", "age = 400"]
    assert "age=400 lies far outside" in page.inner_text("#alert")
    assert numbers(page, "age") == ["0%", "0%", "100%"]
    assert numbers(page, "town")[-1] == "100%"
    assert page.inner_text("#status") == "P(findings) = 0.0017"
    assert node(page, "dose").locator(".value").text_content() == "median 40"


def test_a_conflict_and_a_likelihood_read_as_the_cards_do(page, pump):
    visit(page, pump + "#given.age=30&likelihood.fault=0.5,0&given.alarm=on")
    said = "age = 30, Pump fault, likelihood (fine: 0.5, broken: 0), The alarm = on."
    assert said in page.inner_text("#alert")


def test_a_likelihood_is_entered(page, cold):
    visit(page, cold)
    open_table(page, "cold")
    press(page, "Enter a likelihood")
    choose(page, "form input >> nth=0", "9")
    assert page.url == cold + "#likelihood.cold=9%2C1"
    assert numbers(page, "cold") == ["50%", "50%"]
    assert cells(page, "#details-belief")[1] == ["yes", "0.5000", "0.1000"]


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
