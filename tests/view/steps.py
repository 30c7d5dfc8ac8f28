"""What a user does and reads. Each step ends in `settle`, after which the page holds still."""

from tests.view.driving import settle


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


def press(page, words, within="body"):
    page.locator(within).get_by_role("button", name=words).click()
    settle(page)


def chips(page, kind):
    return page.locator(f"#{kind} .link").all_inner_texts()


def cells(page, table):
    rows = page.locator(f"{table} tr").all_inner_texts()
    return [row.strip().split("\t") for row in rows]


def saved(page, button):
    with page.expect_download() as started:
        page.click(button)
    return started.value
