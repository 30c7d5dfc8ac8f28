"""The page in a real browser. Each step ends in `settle`, after which the page holds still."""

from urllib.parse import urlsplit
from xml.etree import ElementTree

import pytest

import posteriori as po
from posteriori.display.lettering import percent
from tests.view.driving import settle, viewing
from tests.view.networks import LONG, MARKUP, VACCINE, awkward


@pytest.fixture(scope="module")
def cold(browser):
    with viewing("example:cold") as url:
        yield url


@pytest.fixture(scope="module")
def circuit(browser):
    with viewing("example:circuit") as url:
        yield url


@pytest.fixture(scope="module")
def clinic(browser, tmp_path_factory):
    path = tmp_path_factory.mktemp("view") / "clinic.json"
    po.write(awkward(), path)
    with viewing(path) as url:
        yield url


@pytest.fixture(scope="module")
def ages(browser, tmp_path_factory):
    path = tmp_path_factory.mktemp("view") / "ages.json"
    rows = {"group": ["old"] * 40 + ["young"] * 40, "age": [70 - at / 1.5 for at in range(80)]}
    po.write(po.learn(rows, {"age": ["group"]}), path)
    with viewing(path) as url:
        yield url


def visit(page, url):
    page.goto(url)
    settle(page)


def travel(page, steps):
    """Back or forward. The page hears of it only after the browser's own call has returned."""
    page.evaluate(
        """(steps) => new Promise((done) => {
            addEventListener("hashchange", () => done(), { once: true });
            history.go(steps);
        })""",
        steps,
    )
    settle(page)


def hold(page, question, part=""):
    """The page gets no answer to this question about any address that holds `part`."""
    page.route(
        f"**/{question}",
        lambda route: None if part in (route.request.post_data or "") else route.continue_(),
    )


def node(page, name):
    names = page.eval_on_selector_all(".node", "all => all.map((each) => each.dataset.name)")
    return page.locator(".node").nth(names.index(name))


def click(page, name, row, **how):
    node(page, name).locator(".state").nth(row).click(**how)
    settle(page)


def open_table(page, name):
    node(page, name).locator(".head").click()
    settle(page)


def numbers(page, name):
    return node(page, name).locator(".number").all_text_contents()


def marked(page, kind):
    return page.eval_on_selector_all(f".node.{kind}", "all => all.map((each) => each.dataset.name)")


def ranking(page, section):
    rows = page.locator(f"#{section} li").all_inner_texts()
    return [row.replace("\xa0", " ").split("\n") for row in rows]


def choose(page, box, text):
    page.fill(box, text)
    page.press(box, "Enter")
    settle(page)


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
    assert page.locator("#findings .link").all_inner_texts() == ["b = 0", "a = 0 or 1"]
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
    assert "impossible together: g3='normal', d=1, e=1" in page.inner_text("#alert")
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
    assert page.locator("#findings .link").all_inner_texts() == ["a = 1"]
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
    with page.expect_download() as download:
        page.click("#export")
    assert "5.3%" in download.value.path().read_text("utf-8")
    travel(page, -1)
    assert page.url == cold + "#given.sore+throat=yes"
    assert numbers(page, "cold")[0] == "25%"


def test_the_second_half_of_a_double_click_observes_nothing_new(page, cold):
    visit(page, cold)
    open_table(page, "cold")
    node(page, "cold").locator(".state").first.dispatch_event("click", {"detail": 2})
    assert page.url == cold


def test_the_keyboard_observes_no_state_that_is_not_drawn(page, tmp_path):
    po.write(
        po.Network({f"x{i}": po.Table(["a", "b"], [0.5, 0.5]) for i in range(400)}),
        tmp_path / "n.json",
    )
    with viewing(tmp_path / "n.json") as url:
        visit(page, url)
        page.focus("#export")
        for key in "Tab", "ArrowDown", *"0---":
            page.keyboard.press(key)
        assert page.is_visible("#graph.far")
        page.focus("#graph [tabindex='0']")
        page.keyboard.press("Enter")
        assert page.url == url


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
    assert page.locator("#findings .link").all_inner_texts() == ["age = 40"]

    node(page, "age").locator(".field").click()
    page.keyboard.type("forty")
    click(page, "group", 0, delay=300)  # the refusal may come before the click ends, or after
    assert "needs a number" in page.inner_text("#alert")
    assert page.locator("#findings .link").all_inner_texts() == ["age = 40", "group = old"]

    node(page, "age").locator(".field").click()
    choose(page, "#measure", "999")
    assert "age=999 lies far outside" in page.inner_text("#alert")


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


def test_the_keyboard_does_everything(page, cold):
    def press(*keys):
        for key in keys:
            page.keyboard.press(key)
        settle(page)

    visit(page, cold)
    page.focus("#export")
    press("Tab", "t", *["ArrowDown"] * 4, "Enter")
    assert page.url == cold + "#given.sore+throat=yes&target=cold"
    focused = page.locator(":focus")
    assert focused.get_attribute("aria-label") == "sore throat = yes: 100%"
    assert focused.get_attribute("aria-pressed") == "true"

    press("/", *"THRO", "Enter", "Enter")
    rows = page.locator("#details tr")
    assert [row.split() for row in rows.all_inner_texts()] == [
        ["cold", "P(yes)", "P(no)"],
        ["yes", "0.6000", "0.4000"],
        ["no", "0.2000", "0.8000"],
    ]
    press("Escape")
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
    with page.expect_download() as started:
        page.click("#export")
    svg = started.value.path().read_text("utf-8")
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
    assert "P(<b>bold</b>)" in page.inner_text("#details table")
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
            assert numbers(page, each) == list(map(percent, net.given({parent: 2})[each].values()))


def test_a_diagram_follows_its_best_strategy(page):
    with viewing("example:oil") as url:
        visit(page, url)
        assert page.inner_text("#status") == "Expected utility 22.5. Best test: yes"
        click(page, "reading", 2)
        assert "depends on the decision 'test'" in page.inner_text("body")
        click(page, "test", 0)
        click(page, "reading", 2)
        assert page.inner_text("#status") == "Expected utility -10. Best drill: no"
        assert numbers(page, "drill") == ["0%", "100%"]
