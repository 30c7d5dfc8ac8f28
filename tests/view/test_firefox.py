"""The page in a second browser."""

from tests.view.driving import PATIENCE, viewing


def test_the_main_path_works_in_firefox(firefox):
    from selenium.webdriver import ActionChains, Keys
    from selenium.webdriver.support.wait import WebDriverWait

    def find(selector):
        return firefox.find_element("css selector", selector)

    def click(selector):
        ActionChains(firefox, duration=0).click(find(selector)).perform()

    def wait_for(selector, text):
        """Found and read in one turn, since an answer may replace the element."""
        read = "return document.querySelector(arguments[0])?.textContent"
        WebDriverWait(firefox, PATIENCE, 0.05).until(
            lambda _: firefox.execute_script(read, selector) == text
        )

    chance = "[data-name=cold] .number"
    with viewing("example:cold") as url:
        firefox.get(url)
        wait_for(chance, "10%")
        click("[data-name='sore throat'] .state")
        wait_for(chance, "25%")
        find("#add-target").send_keys("cold", Keys.ENTER)
        wait_for("#explanations .amount", "75%")
        click("[data-name=cold] .head")
        wait_for("#details-title", "cold")
        firefox.refresh()
        wait_for(chance, "25%")
        firefox.execute_script("history.go(-2)")
        wait_for(chance, "10%")
