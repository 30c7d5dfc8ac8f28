import os
from importlib.util import find_spec

import pytest

import posteriori as po
from tests.view import driving
from tests.view.networks import assorted, awkward


def require(packages, *programs):
    """Each program is given as the names that it may go by."""
    missing = [name for name in packages if find_spec(name) is None]
    missing += [f"{names[0]} on PATH" for names in programs if not driving.browser_path(names)]
    if missing:
        give_up = pytest.fail if os.environ.get("POSTERIORI_REQUIRE_BROWSER") else pytest.skip
        give_up(f"this test in a browser needs {' and '.join(missing)}")


@pytest.fixture(scope="module")
def browser():
    require(["playwright", "aiohttp"], driving.CHROMIUMS)
    with driving.chromium() as chromium:
        yield chromium


@pytest.fixture
def firefox():
    require(["selenium", "aiohttp"], driving.FIREFOXES, ["geckodriver"])
    with driving.firefox() as driver:
        yield driver


@pytest.fixture
def page(browser):
    """A page on which no script may fail, and nothing may be fetched from elsewhere."""
    page, faults, fetched = browser.new_page(viewport=driving.SCREEN), [], []
    page.set_default_timeout(1000 * driving.PATIENCE)
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda request: fetched.append(request.url))
    yield page
    page.close()
    assert not faults
    assert [url for url in fetched if not url.startswith("http://127.0.0.1:")] == []


def served(model):
    require(["playwright", "aiohttp"], driving.CHROMIUMS)
    with driving.viewing(model) as url:
        yield url


def written(net, folders):
    po.write(net, path := folders.mktemp("view") / "model.json")
    return path


@pytest.fixture(scope="session")
def cold():
    yield from served("example:cold")


@pytest.fixture(scope="session")
def circuit():
    yield from served("example:circuit")


@pytest.fixture(scope="session")
def clinic(tmp_path_factory):
    yield from served(written(awkward(), tmp_path_factory))


@pytest.fixture(scope="session")
def pump(tmp_path_factory):
    yield from served(written(assorted(), tmp_path_factory))


@pytest.fixture(scope="session")
def ages(tmp_path_factory):
    rows = {"group": ["old"] * 40 + ["young"] * 40, "age": [70 - at / 1.5 for at in range(80)]}
    yield from served(written(po.learn(rows, {"age": ["group"]}), tmp_path_factory))
