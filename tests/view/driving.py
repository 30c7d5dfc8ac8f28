"""Starts the page's server and a headless Chromium, for the tests and the benchmark."""

import re
import shutil
import subprocess
import sys
from contextlib import contextmanager

COMMAND = [sys.executable, "-c", "from posteriori.cli.app import main; raise SystemExit(main())"]
SCREEN = {"width": 1440, "height": 900}
CHROMIUMS = "chromium", "chromium-browser", "google-chrome"
FIREFOXES = "firefox", "firefox-esr"
PATIENCE = 300  # seconds: the first run on a busy machine compiles the engine, at a low priority

_NEXT_FRAME = "() => new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"
_OFFLINE = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
]
_FIREFOX_OFFLINE = {  # beside updates and the like, which geckodriver turns off
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "datareporting.healthreport.uploadEnabled": False,
    "datareporting.usage.uploadEnabled": False,
    "toolkit.telemetry.enabled": False,
}


def browser_path(names):
    return next(filter(None, map(shutil.which, names)), None)


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=browser_path(CHROMIUMS), args=_OFFLINE)


def firefox():
    """By Selenium, since Playwright needs its own build. Given both paths, it downloads nothing."""
    from selenium import webdriver

    options = webdriver.FirefoxOptions()
    options.binary_location = browser_path(FIREFOXES)
    options.add_argument("-headless")
    options.preferences.update(_FIREFOX_OFFLINE)
    return webdriver.Firefox(options, webdriver.FirefoxService(shutil.which("geckodriver")))


@contextmanager
def viewing(model, *options):
    """The URL of `posteriori view`, which must then stop quietly when it is told to."""
    command = [*COMMAND, "view", str(model), "--no-browser", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, encoding="utf-8") as server:
        try:
            yield re.search(r"http://\S+", server.stdout.readline())[0]
        finally:
            server.terminate()
            try:
                assert server.wait(PATIENCE) == 0
            finally:
                server.kill()


def settle(page, busy="[aria-busy=true]"):
    """Wait until every answer is painted, the slow ones too, so that nothing changes unasked."""
    page.wait_for_selector(f"body:not(:has({busy})) #graph[aria-busy=false]")
    page.evaluate(_NEXT_FRAME)  # in which the drawing follows a change in its room
