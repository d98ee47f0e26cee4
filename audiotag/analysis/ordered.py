"""Runs a task on many items, wherever that may be, and gives the results in order."""

import collections
import pickle
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Self, cast

from audiotag.analysis.worker import TaskFailure
from audiotag.errors import AudiotagError, FileError

PATIENCE_S = 60.0
"""How long a task may go without a heartbeat."""
LOOK_AHEAD = 8
"""Items in flight for each worker: enough to ride out a slow file, few enough to keep memory flat."""
LONG_LOOK_AHEAD = 32
"""Where results are small, and one file can take thirty times as long as the next."""
HOPELESS_FAILURES = 20


class Executor(ABC):
    """Use it in a `with` block. Leaving the block stops all work at once."""

    @property
    @abstractmethod
    def width(self) -> int:
        """How many items run at a time."""

    @abstractmethod
    def submit(self, task: bytes, item: object, patience_s: float) -> Callable[[], Any]:
        """Start a pickled task on one item. Call the result to wait for the outcome."""

    @abstractmethod
    def close(self) -> None:
        """Stop all work."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def map[Item, Result](
        self,
        task: Callable[[Item], Result],
        items: Iterable[Item],
        *,
        known: Callable[[Item], Result | None] = lambda item: None,
        path_of: Callable[[Item], str] = str,
        patience_s: float = PATIENCE_S,
        look_ahead: int = LOOK_AHEAD,
    ) -> Iterator[Result | FileError]:
        """Yield `task(item)` for each item, or a FileError for `path_of(item)` where that failed.

        `task` must pickle. Each worker unpickles it once, so it may hold or build costly state.
        An item for which `known` returns a result, in this process, is never sent to a worker.
        """
        pending: collections.deque[tuple[Item, Result | None, Callable[[], Any] | None]] = collections.deque()
        pickled, failures, any_success = b"", 0, False

        def finish() -> Result | FileError:
            nonlocal failures, any_success
            item, result, wait = pending.popleft()
            try:
                outcome = cast(Result, wait() if wait else result)
            except FileError as error:
                return error
            except TaskFailure as error:
                failures += 1
                if failures >= HOPELESS_FAILURES and not any_success:
                    raise AudiotagError(f"gave up, since {failures} files in a row failed: {error}") from None
                return FileError(path_of(item), str(error))
            any_success = True
            return outcome

        for item in items:
            result, wait = known(item), None
            if result is None:
                pickled = pickled or pickle.dumps(task)
                wait = self.submit(pickled, item, patience_s)
            pending.append((item, result, wait))
            while pending and (pending[0][2] is None or len(pending) >= look_ahead * self.width):
                yield finish()
        while pending:
            yield finish()
