"""Findings on the page, in a real browser: by mouse and keyboard, and those that are refused."""

from posteriori.display.lettering import percent
from tests.view.driving import settle
from tests.view.networks import awkward
from tests.view.steps import (
    cells,
    chips,
    choose,
    click,
    marked,
    node,
    numbers,
    open_table,
    press,
    ranking,
    visit,
)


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
