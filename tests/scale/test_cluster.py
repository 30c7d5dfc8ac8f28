import itertools
import json
import socket

import numpy as np
import pytest

import posteriori as po
from posteriori.cli import cluster
from tests.cli.test_query import run
from tests.formats.samples import write_quietly
from tests.scale.calibration import flat
from tests.scale.local_cluster import a_worker, local_client

pytest.importorskip("distributed")

# Every pair is linked, so slicing adds no work, and a memory limit makes many slices.
NAMES = [str(number) for number in range(13)]
CELLS = np.random.default_rng(0).uniform(0.5, 1.5, (78, 2, 2))
PAIRS = zip(itertools.combinations(NAMES, 2), CELLS, strict=True)
NET = po.FactorGraph(dict.fromkeys(NAMES, (0, 1)), PAIRS)


@pytest.fixture(scope="module")
def client():
    with local_client(workers=2) as client:
        yield client


@pytest.fixture
def limit():
    return NET.plan().memory / 8


def test_the_command_runs_its_slices_on_the_cluster(capsys, tmp_path, client, limit):
    model, before = write_quietly(NET, tmp_path / "pairs.uai"), client.cluster.scheduler.n_tasks
    options = ["--memory-limit", str(limit), "--scheduler", client.scheduler.address, "--json"]
    status, out, _ = run(capsys, str(model), *options)
    assert status == 0
    assert client.cluster.scheduler.n_tasks > before + 1
    found = [p for marginal in json.loads(out)["marginals"].values() for p in marginal.values()]
    np.testing.assert_allclose(found, flat(po.read(model).given().marginals()), atol=1e-13)


def test_a_worker_may_die(client, limit):
    executor, worker, submitted = client.get_executor(pure=False), a_worker(client), []
    submit = executor.submit

    def submit_and_kill(*arguments):
        submitted.append(submit(*arguments))
        if len(submitted) == 3:
            worker.kill()
        return submitted[-1]

    executor.submit = submit_and_kill
    beliefs = NET.given({"8": 1}, memory_limit=limit, executor=executor)
    np.testing.assert_allclose(
        flat(beliefs.marginals()), flat(NET.given({"8": 1}).marginals()), atol=1e-13
    )
    assert len(submitted) > 3


@pytest.mark.parametrize("submitted_before", [0, 2])
@pytest.mark.parametrize("cause", ["closed", "lost its workers"])
def test_a_cluster_that_goes_away_is_one_message(
    capfd, monkeypatch, tmp_path, limit, cause, submitted_before
):
    import dask
    from distributed.cfexecutor import ClientExecutor

    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.5)
    monkeypatch.setattr(cluster, "RESTART_SECONDS", 0.2)
    model, submit, count = (
        write_quietly(NET, tmp_path / "a.uai"),
        ClientExecutor.submit,
        itertools.count(),
    )
    with (
        dask.config.set({"distributed.comm.timeouts.connect": 0.5}),  # to tidy up what is closed
        local_client(workers=1, processes=False, protocol="tcp") as own,
    ):
        local, address = own.cluster, own.scheduler.address
        own.close()

        def fail_and_submit(*arguments):
            if next(count) == submitted_before:
                local.sync(local.scheduler.close if cause == "closed" else local.workers[0].close)
            return submit(*arguments)

        monkeypatch.setattr(ClientExecutor, "submit", fail_and_submit)
        options = ["--memory-limit", str(limit), "--scheduler", address]
        status, out, err = run(capfd, str(model), *options)
    assert (status, out, err.count("\n")) == (1, "", 1)
    assert f"{address} {cause} during the run" in err


def test_a_scheduler_that_does_not_answer_is_one_message(capsys, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        status, out, err = run(capsys, "example:cold", "--scheduler", address)
    assert (status, out, err.count("\n")) == (1, "", 1)
    assert f"No Dask scheduler answers at '{address}'" in err
