"""The page's server, through plain HTTP."""

import asyncio
import json
import operator
import os
import socket
import time
from contextlib import suppress
from http.client import HTTPConnection
from urllib.parse import urlsplit

import psutil
import pytest

import posteriori as po
from posteriori.cli.app import main
from posteriori.cli.view import _prepare
from posteriori.view.worker import Worker
from tests.view.driving import PATIENCE, viewing

pytest.importorskip("aiohttp")


@pytest.fixture(scope="module")
def port():
    with viewing("example:cold") as url:
        yield urlsplit(url).port


def send(port, path, body=None, **headers):
    connection = HTTPConnection("127.0.0.1", port, timeout=PATIENCE)
    try:
        connection.request("GET" if body is None else "POST", path, body, headers)
        response = connection.getresponse()
        return response.status, response.read().decode(), response.headers
    finally:
        connection.close()


def test_it_listens_on_loopback_alone(port):
    sockets = []
    for child in psutil.Process().children():
        with suppress(psutil.NoSuchProcess):  # one that an earlier test left to end
            sockets += child.net_connections()
    assert {each.laddr.ip for each in sockets if each.laddr.port == port} == {"127.0.0.1"}


def test_its_own_page_is_served_and_may_load_nothing_else(port):
    status, _, headers = send(port, "/", Host="localhost:8000", Origin="http://localhost:8000")
    assert status == 200
    assert headers["Content-Security-Policy"].startswith("default-src 'none'; script-src 'self';")


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "example.org"},
        {"Host": "localhost.example.org"},
        {"Host": "example.org", "Origin": "http://example.org"},
        {"Host": ""},
        {"Origin": "http://example.org"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ],
)
@pytest.mark.parametrize(("path", "body"), [("/", None), ("/outline", "")])
def test_foreign_hosts_and_origins_are_refused(port, headers, path, body):
    status, text, _ = send(port, path, body, **headers)
    assert status == 403
    assert "cold" not in text


@pytest.mark.parametrize("path", ["/server.py", "/../server.py", "/%2e%2e/server.py", "/page/"])
def test_no_other_file_is_served(port, path):
    assert send(port, path)[0] == 404


@pytest.mark.parametrize(
    ("path", "body", "message"),
    [
        ("/beliefs", "given.cld=yes", "Did you mean 'cold'?"),
        ("/beliefs", "given.cold=", "has no state ''"),
        ("/beliefs", "target=flu", "no variable 'flu'"),
        ("/beliefs", "likelihood.cold=1", "needs 2 numbers"),
        ("/beliefs", "likelihood.cold=nan,1", "must be finite"),
        ("/beliefs", "given.cold=yes&likelihood.cold=1,1", "Keep one"),
        ("/beliefs", b"\xff{[", "An address holds"),
        ("/variable", "flu", "no variable 'flu'"),
        ("/beliefs", "target=x*", "no variable 'x*'"),
        ("/beliefs", "row=[1", "A row is written"),
        ("/beliefs", 'row=["cold",{},["a",1]]', "A row is written"),
        ("/beliefs", 'row=["cold",{},[0.5,0.1]]', "must sum to 1"),
        ("/beliefs", 'row=["sore throat",{"cold":"maybe"},[1,0]]', "has no state 'maybe'"),
        ("/download", 'row=["sore throat",{},[1,0]]', "a state of each of its parents"),
        ("/tests", "", "one or more targets"),
    ],
)
def test_a_bad_question_gets_a_message(port, path, body, message):
    status, text, _ = send(port, path, body)
    assert status == 422
    assert message in json.loads(text)["error"]


def test_it_survives_large_broken_and_unfinished_requests(port):
    from posteriori.view.server import MOST_BYTES

    assert send(port, "/beliefs", "a" * (MOST_BYTES + 1))[0] == 413
    assert send(port, "/beliefs")[0] == 405
    with socket.create_connection(("127.0.0.1", port)) as broken:
        broken.sendall(b"not HTTP at all\r\n\r\n")
        assert b" 400 " in broken.recv(100)
    with socket.create_connection(("127.0.0.1", port)) as unfinished:
        unfinished.sendall(
            b"POST /beliefs HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n"
        )
        assert "25%" in send(port, "/beliefs", "given.sore+throat=yes")[1]


def test_a_question_past_the_work_limit_is_refused(shared):
    with viewing(shared / "networks" / "bnlearn" / "water.bif.gz", "--work-limit=100") as url:
        assert send(urlsplit(url).port, "/outline", "")[0] == 200
        for path in "/beliefs", "/explanations":
            status, text, _ = send(urlsplit(url).port, path, "target=CNON_12_45")
            assert status == 422
            assert "limit" in text
            assert json.loads(text)["error"].endswith("restart with a higher --work-limit.")


def test_the_worker_stops_what_overruns_and_then_goes_on():
    async def ask():
        worker = Worker(600, seconds=0.2)
        try:
            with pytest.raises(po.TooLarge, match="was stopped"):
                await worker.call(time.sleep)
            worker.seconds = PATIENCE
            with pytest.raises(ZeroDivisionError):
                await worker.call(operator.truediv, 0)
            return await worker.call(operator.add, 1)
        finally:
            worker.close()

    assert asyncio.run(ask()) == 601


def test_a_worker_that_dies_is_reported_at_once():
    with pytest.raises(po.TooLarge, match="was stopped"):
        asyncio.run(Worker(1, seconds=10 * PATIENCE).call(os._exit))


def test_the_worker_stops_what_nobody_waits_for():
    async def ask():
        worker = Worker(10 * PATIENCE, seconds=2 * PATIENCE, grace=0)
        try:
            sleeping = asyncio.create_task(worker.call(time.sleep))
            await asyncio.sleep(0)  # it takes its turn
            sleeping.cancel()
            return await asyncio.wait_for(worker.call(operator.sub, 10 * PATIENCE), PATIENCE)
        finally:
            worker.close()

    assert asyncio.run(ask()) == 0


def test_a_network_is_prepared_behind_the_page():
    net = po.examples.circuit()
    assert not net._model.solver.has_circuit
    asyncio.run(_prepare(net))
    assert net._model.solver.has_circuit


def test_the_command_reports_mistakes_before_it_serves(port, capsys):
    for options, message in [
        (["--target", "flu"], "no variable 'flu'"),
        (["--port", str(port)], f"Port {port} cannot be used"),
        (["--work-limit", "0"], "positive number"),
    ]:
        assert main(["view", "example:cold", "--no-browser", *options]) == 1
        assert message in capsys.readouterr().err
