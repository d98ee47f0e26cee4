"""Runs tasks on a Dask cluster. Each Dask thread drives a worker process, just as a local run does."""

import logging
import threading
from collections.abc import Callable
from typing import Any

import distributed

from audiotag import __version__
from audiotag.analysis.ordered import Executor
from audiotag.analysis.worker import TaskFailure, Worker
from audiotag.errors import AudiotagError, describe

CONNECT_TIMEOUT_S = 3
WORKER_WAIT_S = 10
POLL_S = 2

_thread = threading.local()


def _call(task: bytes, item: object, patience_s: float) -> tuple[bool, Any]:
    if not hasattr(_thread, "worker"):
        _thread.worker = Worker()
    try:
        return True, _thread.worker.call(task, item, patience_s)
    except AudiotagError as error:
        return False, error


class Cluster(Executor):
    """A connection to a scheduler. Dask hands a lost worker's files to the others."""

    def __init__(self, address: str) -> None:
        self._address = address
        self._sent: dict[bytes, Any] = {}
        logging.getLogger("distributed").setLevel(logging.CRITICAL)
        try:
            self._client = distributed.Client(address, timeout=CONNECT_TIMEOUT_S, set_as_default=False)
        except (OSError, ValueError) as error:
            raise AudiotagError(
                f"no Dask scheduler answers at {address}; check the address, and that `dask scheduler` runs"
            ) from error
        try:
            self._check_workers()
        except BaseException:
            self.close()
            raise

    def _check_workers(self) -> None:
        self._await_a_worker()
        self._threads = int(sum(self._client.nthreads().values()))
        probe = "__import__('audiotag').__version__"
        for worker, version in self._client.run(eval, probe, on_error="return").items():
            if version != __version__:
                raise AudiotagError(f"the worker at {worker} needs audiotag {__version__} installed")

    def _await_a_worker(self) -> None:
        try:
            self._client.wait_for_workers(1, timeout=WORKER_WAIT_S)
        except TimeoutError as error:
            raise AudiotagError(
                f"the cluster at {self._address} has no workers; start one with `dask worker {self._address}`"
            ) from error

    @property
    def width(self) -> int:
        return self._threads

    def _lost(self, error: BaseException) -> AudiotagError:
        return AudiotagError(f"lost the cluster at {self._address} ({describe(error)}); run again to resume")

    def submit(self, task: bytes, item: object, patience_s: float) -> Callable[[], Any]:
        try:
            if task not in self._sent:
                # Computed rather than scattered, so that the scheduler can supply it again after a loss.
                self._sent[task] = self._client.submit(bytes, task)
            future = self._client.submit(_call, self._sent[task], item, patience_s, pure=False)
        except Exception as error:
            raise self._lost(error) from error
        return lambda: self._wait(future)

    def _wait(self, future: Any) -> Any:
        try:
            while not self._finishes_soon(future):
                self._await_a_worker()
            succeeded, result = future.result()
        except distributed.KilledWorker as error:
            raise TaskFailure("every worker that analysed it died") from error
        except AudiotagError:
            raise
        except Exception as error:
            raise self._lost(error) from error
        if not succeeded:
            raise result
        return result

    @staticmethod
    def _finishes_soon(future: Any) -> bool:
        try:
            future.exception(timeout=POLL_S)
        except TimeoutError:
            return False
        return True

    def close(self) -> None:
        self._client.close(timeout=CONNECT_TIMEOUT_S)
