"""The web server: loopback only, a fixed list of files, and questions of bounded size and cost."""

import asyncio
import hashlib
import re
import socket
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from functools import partial
from importlib.resources import files
from typing import Any

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from posteriori.display.drawing import style
from posteriori.errors import DataError, Error, ImpossibleFindings
from posteriori.view import drawer, panel, stage, wording
from posteriori.view.scene import Json, Scene
from posteriori.view.worker import Worker

MOST_BYTES = 1 << 20
"""The largest request: room for a finding on every variable that a drawing can hold."""

SLOW_SECONDS = 600.0
"""When a question that the page still waits for is stopped. The first may wait for the compiler."""

_READING_SECONDS = 10.0
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d{1,5})?")  # a tunnel may change the port
_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; connect-src 'self'; "
    "img-src data:; style-src 'self'; style-src-attr 'unsafe-inline'; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}

Question = Callable[[Scene, str], Json]

_QUICK: dict[str, Question] = {
    "readable": stage.readable,
    "beliefs": stage.beliefs,
    "variable": drawer.variable,
}
_SLOW: dict[str, Question] = {
    "intervals": stage.intervals,
    "variable-intervals": drawer.belief_with_intervals,
    "policies": panel.policies,
    "explanations": panel.explanations,
    "tests": panel.next_tests,
    "impact": panel.impact,
}
_FILES: dict[str, Question] = {"export": stage.svg_file, "download": stage.model_file}


@asynccontextmanager
async def serving(scene: Scene, port: int) -> AsyncIterator[str]:
    """Serve the page until the block ends. Yields its URL. Port 0 is any free one."""
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except (OSError, OverflowError) as error:
        raise DataError(f"Port {port} cannot be used: {error}. Choose another.") from None
    worker, exporter = Worker(scene, SLOW_SECONDS), Worker(scene, SLOW_SECONDS)
    thread = ThreadPoolExecutor(1)
    runner = web.AppRunner(
        _application(scene, worker, exporter, thread),
        handler_cancellation=True,
        auto_decompress=False,
        shutdown_timeout=0.1,
    )
    await runner.setup()
    try:
        await web.SockSite(runner, listener).start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/"
    finally:
        await runner.cleanup()
        worker.close()
        exporter.close()
        thread.shutdown(wait=False, cancel_futures=True)


def _application(
    scene: Scene, worker: Worker, exporter: Worker, thread: ThreadPoolExecutor
) -> web.Application:
    def at_once(question: Question, text: str) -> Awaitable[Json]:
        return asyncio.get_running_loop().run_in_executor(thread, question, scene, text)

    outline = stage.outline(scene)
    guards = [_own_pages_only, _same_drawing_only(outline)]
    app = web.Application(middlewares=guards, client_max_size=MOST_BYTES)
    for file in files(__package__).joinpath("page").iterdir():
        if kind := _TYPES.get(file.name.rpartition(".")[2]):
            path = "/" if file.name == "index.html" else f"/{file.name}"
            app.router.add_get(path, _fixed(file.read_text("utf-8"), kind))
    app.router.add_get("/drawing.css", _fixed(style(), "text/css"))
    quick = {"outline": lambda *_: outline, **_QUICK}
    for questions, ask in (quick, at_once), (_SLOW, worker.call), (_FILES, exporter.call):
        for name, question in questions.items():
            app.router.add_post(f"/{name}", _answering(scene, partial(ask, question)))
    return app


@web.middleware
async def _own_pages_only(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Another site can make a browser call us, by our address or by a name that it points here."""
    host = request.headers.get("Host", "").lower()
    if not _OWN_HOST.fullmatch(host):
        raise web.HTTPForbidden(text="This server answers only as 127.0.0.1 or localhost.")
    if any(origin != f"http://{host}" for origin in request.headers.getall("Origin", [])):
        raise web.HTTPForbidden(text="This server answers only its own page.")
    response = await handler(request)
    response.headers.update(_HEADERS)
    return response


def _same_drawing_only(outline: Json) -> Middleware:
    """A tab can outlive its server, and the next one on that port may have another model."""
    tag = f'"{hashlib.sha256(ascii(outline).encode()).hexdigest()}"'

    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        if request.headers.get("If-Match", "*") not in ("*", tag):
            raise web.HTTPPreconditionFailed(text="The model has changed. Reload the page.")
        response = await handler(request)
        response.headers["ETag"] = tag
        return response

    return guard


def _fixed(text: str, kind: str) -> Handler:
    async def handle(_: web.Request) -> web.Response:
        return web.Response(text=text, content_type=kind)

    return handle


def _answering(scene: Scene, answer: Callable[[str], Awaitable[Any]]) -> Handler:
    """A request's body is the page's address. The reply is JSON, for a refusal too."""

    async def handle(request: web.Request) -> web.Response:
        try:
            body = await asyncio.wait_for(request.read(), _READING_SECONDS)
        except TimeoutError:
            raise web.HTTPRequestTimeout() from None
        address = body.decode(errors="replace")
        try:
            return web.json_response(await answer(address))
        except Error as error:
            status = 409 if isinstance(error, ImpossibleFindings) else 422
            return web.json_response(wording.refusal(scene, address, error), status=status)

    return handle
