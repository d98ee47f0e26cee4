"""Where tasks run: in local workers, or on a cluster."""

import os
import queue
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from audiotag.analysis.ordered import Executor
from audiotag.analysis.worker import Worker
from audiotag.errors import AudiotagError, UsageError


def usable_cores() -> int:
    """The cores that this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class LocalPool(Executor):
    """Worker processes on this machine, each started only when there is work for it."""

    def __init__(self, jobs: int) -> None:
        self._workers = [Worker() for _ in range(jobs)]
        self._idle: queue.LifoQueue[Worker] = queue.LifoQueue()
        for worker in self._workers:
            self._idle.put(worker)
        self._threads = ThreadPoolExecutor(jobs)

    @property
    def width(self) -> int:
        return len(self._workers)

    def _call(self, task: bytes, item: object, patience_s: float) -> Any:
        worker = self._idle.get()
        try:
            return worker.call(task, item, patience_s)
        finally:
            self._idle.put(worker)

    def submit(self, task: bytes, item: object, patience_s: float) -> Callable[[], Any]:
        return self._threads.submit(self._call, task, item, patience_s).result

    def close(self) -> None:
        for worker in self._workers:
            worker.interrupt()
        self._threads.shutdown(cancel_futures=True)
        for worker in self._workers:
            worker.close()


def open_executor(jobs: int | None = None, cluster: str | None = None) -> Executor:
    """The Dask cluster at that address, or else `jobs` local workers (by default, one a core)."""
    if jobs is not None and jobs < 1:
        raise UsageError(f"jobs must be at least 1, not {jobs}")
    if not cluster:
        return LocalPool(jobs or usable_cores())
    try:
        from audiotag.analysis.cluster import Cluster
    except ModuleNotFoundError as error:
        raise AudiotagError("a cluster needs Dask: run `pip install distributed`") from error
    return Cluster(cluster)
