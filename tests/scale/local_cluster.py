"""A real Dask cluster of worker processes on this machine."""

import os
from contextlib import contextmanager

import psutil


@contextmanager
def local_client(workers, **more):
    from distributed import Client, LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": "CRITICAL"}
    options["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}  # or all want one port
    with (
        LocalCluster(n_workers=workers, threads_per_worker=1, **options, **more) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


def a_worker(client):
    return psutil.Process(min(client.run(os.getpid).values()))
