"""A worker process, and the handle that drives it. A crash or hang in one costs one file.

Workers are plain subprocesses, so a script that uses audiotag needs no `__main__` guard, nothing is
forked, and each starts with its numerical libraries held to one thread.
"""

import contextlib
import faulthandler
import gc
import os
import pickle
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

from audiotag.errors import AudiotagError, describe

ENVIRONMENT = {
    **dict.fromkeys(
        ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
    ),
    # glibc would hand each block of audio back to the kernel, and pay page faults for the next.
    "MALLOC_MMAP_THRESHOLD_": str(16 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(64 << 20),
}
WATCHDOG_EXIT_CODE = 1
"""Python ends with the same code when an import fails."""
EXIT_WAIT_S = 1
GC_THRESHOLD = 100_000
"""Imports make many objects and no garbage. Python's own 700 would only slow start-up."""
REARM_SHARE = 0.01
"""Of the patience. Setting the watchdog starts a thread, so beats closer together than this are ignored."""

_patience_s = 0.0
_rearm_at_s = 0.0


class TaskFailure(AudiotagError):
    """One item crashed its worker, hung it, or raised an exception that nobody foresaw."""


def heartbeat() -> None:
    """Tell the watchdog that the task is getting on. Does nothing outside a worker."""
    global _rearm_at_s
    if _patience_s and (now_s := time.monotonic()) >= _rearm_at_s:
        _rearm_at_s = now_s + REARM_SHARE * _patience_s
        # This timer runs in a C thread, so it fires even while a decoder holds the interpreter.
        faulthandler.dump_traceback_later((1 + REARM_SHARE) * _patience_s, exit=True)


class Worker:
    """One process, started on first use and again after it dies. For one thread at a time."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._task: bytes | None = None
        self._stopped = False

    def _start(self) -> subprocess.Popen[bytes]:
        self._task = None
        return subprocess.Popen(
            [sys.executable, "-P", "-c", f"import {__name__} as worker; worker.serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=None if os.environ.get("AUDIOTAG_DEBUG") else subprocess.DEVNULL,
            env={**os.environ, **ENVIRONMENT, "PYTHONPATH": os.pathsep.join(sys.path)},
        )

    def call(self, task: bytes, item: object, patience_s: float) -> Any:
        """Apply a pickled callable to `item`. A task is sent once, and kept while it stays the same."""
        # A second try tells a bad file from a stray kill, or from a watchdog that fired in a suspend.
        for _ in range(2):
            if self._stopped:
                raise TaskFailure("interrupted")
            process = self._process = self._process or self._start()
            assert process.stdin and process.stdout
            started = time.monotonic()
            try:
                pickle.dump((None if task == self._task else task, item, patience_s), process.stdin)
                process.stdin.flush()
                succeeded, result = pickle.load(process.stdout)
            except OSError, EOFError, ValueError, pickle.UnpicklingError:
                exit_code = self._reap()
                continue
            if not succeeded:
                raise result
            self._task = task
            return result
        if exit_code == WATCHDOG_EXIT_CODE and time.monotonic() - started >= patience_s:
            raise TaskFailure(f"the analysis made no progress for {patience_s:g} s")
        raise TaskFailure(f"the analysis crashed (exit code {exit_code}); AUDIOTAG_DEBUG=1 shows why")

    def _reap(self, wait_s: float = EXIT_WAIT_S) -> int:
        process, self._process = self._process, None
        assert process
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(wait_s)  # a kill now could replace its own exit code
        process.kill()
        with contextlib.suppress(OSError), process:
            pass
        return process.wait()

    def interrupt(self) -> None:
        """End the process for good. Any thread may call this."""
        self._stopped = True
        if process := self._process:
            process.kill()

    def close(self) -> None:
        """Release the process, once no call is under way."""
        if self._process:
            self._reap(wait_s=0)


def serve() -> None:
    """The worker's main loop. It ends when the client goes away."""
    global _patience_s, _rearm_at_s
    gc.set_threshold(GC_THRESHOLD)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    requests, replies = os.fdopen(0, "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a plugin prints must not reach the replies
    task: Callable[[Any], Any] | None = None
    pickled_task = b""
    while requests.peek(1):
        new_task, item, _patience_s = pickle.load(requests)
        if new_task not in (None, pickled_task):
            task, pickled_task = None, new_task
        heartbeat()
        try:
            if task is None:
                task = pickle.loads(pickled_task)
                gc.freeze()
            reply = pickle.dumps((True, task(item)))
        except AudiotagError as error:
            reply = pickle.dumps((False, error))
        except Exception as error:
            sys.excepthook(*sys.exc_info())
            reply = pickle.dumps((False, TaskFailure(f"the analysis failed: {describe(error)}")))
        faulthandler.cancel_dump_traceback_later()
        _rearm_at_s = 0
        replies.write(reply)
        replies.flush()
        # A decoder leaves cycles that hold megabytes. What survives them is long-lived: scan it no more.
        gc.collect()
        if new_task:
            gc.freeze()
