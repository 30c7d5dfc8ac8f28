"""The page, in headless Chromium: from a click on a state until the new beliefs are painted.

Run as `python -m benchmarks.page [NETWORK ...]`. Each click observes or retracts a leaf, in a state
from a forward sample. The time runs from the mouse event to the end of the first frame that shows
the answer, and the page's numbers are then checked against the library's.
"""

import statistics
import sys
import time

import numpy as np

from benchmarks.timing import duration, print_table
from benchmarks.workloads import classic_file, leaves, network
from posteriori.display.lettering import percent
from tests.view.driving import SCREEN, chromium, settle, viewing

CLICKS = 10  # and as many to retract

_WATCH = """() => {
  const graph = document.getElementById("graph");
  window.painted = new Promise((resolve) => graph.addEventListener("click", (click) => {
    new MutationObserver((_, observer) => {
      if (graph.ariaBusy !== "false") return;
      observer.disconnect();
      requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - click.timeStamp)));
    }).observe(graph, { attributeFilter: ["aria-busy"] });
  }, { once: true }));
}"""
_SHOWN = """() => [...document.querySelectorAll(".node:not(.away)")].map((node) =>
  [node.dataset.name, [...node.querySelectorAll(".number")].map((text) => text.textContent)])"""


def click_times(page, net):
    rng = np.random.default_rng(0)
    case, names = net.sample(1, rng), rng.permutation(leaves(net))[:CLICKS].tolist()
    times, findings = [], {}
    for name in names * 2:
        if findings.pop(name, None) is None:
            findings[name] = case[name][0]
        page.fill("#search", name)
        page.press("#search", "Enter")
        row = page.locator(f'[data-name="{name}"] .state')
        page.evaluate(_WATCH)
        row.nth(net.variables[name].index(case[name][0])).click()
        times.append(page.evaluate("() => painted") / 1000)
        expected = net.given(findings).marginals()
        for shown, numbers in page.evaluate(_SHOWN):
            assert numbers == [percent(p) for p in expected[shown].values()], shown
    return times


def measure(browser, name):
    net = network(name)
    roots = [name for name, node in net.nodes.items() if not node.parents]
    for targets in [], roots[:3]:
        started = time.perf_counter()
        with viewing(classic_file(name), *[f"--target={each}" for each in targets]) as url:
            page = browser.new_page(viewport=SCREEN)
            page.goto(url)
            settle(page, busy="#graph[aria-busy=true]")
            opening = time.perf_counter() - started
            times = click_times(page, net)
            page.close()
        figures = opening, statistics.median(times), max(times)
        yield name, len(net.variables), len(targets), *map(duration, figures)


if __name__ == "__main__":
    with chromium() as browser:
        rows = [
            row for name in sys.argv[1:] or ["alarm", "munin"] for row in measure(browser, name)
        ]
    heading = "network", "variables", "targets", "command to page", "median click", "slowest click"
    print_table(heading, rows)
