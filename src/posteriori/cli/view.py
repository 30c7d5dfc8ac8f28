"""`posteriori view`: the network on a page where a click is a finding."""

import asyncio
import os
import signal
import threading
import webbrowser
from contextlib import closing, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from posteriori.cli.arguments import Given, Model, Names, open_any_model, parse_findings
from posteriori.engine import jit_policy
from posteriori.errors import MissingExtra
from posteriori.printing.text import printable
from posteriori.queries.drawing import GLANCE_WORK
from posteriori.queries.reasoner import Reasoner
from posteriori.temporal.network import DynamicNetwork
from posteriori.view import address
from posteriori.view.scene import Scene
from posteriori.view.timeline import Unrolled
from posteriori.view.worker import Worker

_WORTH_PREPARING = 100  # variables
_COMPILE_SECONDS = 600


def view(
    model: Model,
    /,
    *,
    given: Given = (),
    target: Names = (),
    steps: int = 12,
    port: int = 0,
    browser: Annotated[bool, Parameter(show_default=False)] = True,
    work_limit: float = GLANCE_WORK,
) -> None:
    """Open the network in a browser, and click on states to observe them.

    Parameters
    ----------
    target
        What the side panel explains: a name, or a pattern such as `'g*'`; repeat for more.
    steps
        How many steps of a dynamic network to show. Their variables are named as `rain[0]` is.
    port
        The port on 127.0.0.1; 0 is any free one.
    browser
        Open the page. With --no-browser, only print its address.
    work_limit
        The most products that one question may take.
    """
    if find_spec("aiohttp") is None:
        raise MissingExtra.named("view", "The page")
    opened = open_any_model(model)
    net = Unrolled(opened, steps) if isinstance(opened, DynamicNetwork) else opened
    scene = Scene(net, getattr(net, "title", "") or Path(model).name.partition(".")[0], work_limit)
    start = address.render(
        address.Address(parse_findings(given, net.variables), target), net.variables
    )
    scene.read(start)  # a mistake is better reported here than on the page
    is_large = len(net.variables) >= _WORTH_PREPARING
    prepares = is_large and scene.prior is not None and not scene.is_diagram
    if prepares and jit_policy.has_kernels():
        net.prepare()
        prepares = False
    with suppress(KeyboardInterrupt):
        asyncio.run(_serve(scene, port, f"#{start}" if start else "", browser, prepares))


async def _serve(scene: Scene, port: int, fragment: str, browser: bool, prepares: bool) -> None:
    from posteriori.view.server import serving

    stop = asyncio.Event()
    if os.name == "posix":  # so that a plain `kill` ends the second process too
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stop.set)
    async with serving(scene, port) as url:
        print(f"{printable(scene.title)} is at {url}{fragment}\nCtrl-C stops it.", flush=True)
        if browser:  # some browsers do not return until they are closed
            threading.Thread(target=webbrowser.open, args=[url + fragment], daemon=True).start()
        preparing = asyncio.create_task(_prepare(scene.model)) if prepares else None
        await stop.wait()
        if preparing:
            preparing.cancel()


async def _prepare(net: Reasoner) -> None:
    """Another process fills Numba's cache, so that neither the page nor a click waits for that."""
    with closing(Worker(net, _COMPILE_SECONDS)) as compiler:
        await compiler.call(_compile)
    await asyncio.to_thread(net.prepare)


def _compile(net: Reasoner) -> None:
    net.prepare()
