"""A real Dask scheduler and workers on loopback."""

import contextlib
import socket
import subprocess
import sys

import pytest

import audiotag
from audiotag.analysis.cache import Cache
from core.probe_plugin import CRASH_HZ, SLOW_HZ

distributed = pytest.importorskip("distributed")


@contextlib.contextmanager
def dask(*args):
    command = [sys.executable, "-m", "dask", *args, "--host", "127.0.0.1", "--no-dashboard"]
    command += ["--dashboard-address", "127.0.0.1:0"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.fixture
def address():
    with socket.socket() as placeholder:
        placeholder.bind(("127.0.0.1", 0))
        return f"tcp://127.0.0.1:{placeholder.getsockname()[1]}"


def test_a_cluster_agrees_with_a_local_run_though_a_worker_dies(address, probe_tagger, song, calls, home):
    for number in range(30):
        folder = song(f"{number:02}.flac", extra_hz=SLOW_HZ, Jazz=number / 30, Rock=0.6).parent
    song("crash.flac", extra_hz=CRASH_HZ)
    worker = ("worker", address, "--nthreads", "1", "--no-nanny")
    with dask("scheduler", "--port", address.rpartition(":")[2]), dask(*worker) as victim, dask(*worker):
        with distributed.Client(address, timeout=90) as client:
            client.wait_for_workers(2, timeout=90)
        remote, processes = [], set()
        for result in audiotag.tag(folder, tagger=probe_tagger, cluster=address):
            remote.append(result)
            processes |= set(calls())
            if len(processes) == 2:
                victim.kill()
        assert victim.poll() is not None
    Cache().clear()
    assert remote == list(audiotag.tag(folder, tagger=probe_tagger))
    assert [result.status for result in remote] == ["ok"] * 30 + ["error"]


def test_an_unreachable_scheduler_is_a_clear_error(cli, address, probe_tagger, song):
    result = cli("tag", song("a.flac", Jazz=1), "--tagger", probe_tagger, "--cluster", address, code=1)
    assert result.stderr.startswith(f"error: no Dask scheduler answers at {address}")
