"""Carries out the planned changes in a few threads, while the workers go on listening."""

import collections
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from typing import NamedTuple

from audiotag.analysis.analyzer import Analysis, Analyzer
from audiotag.errors import FileError, Skip
from audiotag.metadata import Labels, Policy, Run
from audiotag.tagging.library import File, inspect
from audiotag.tagging.results import TagResult

THREADS = 4
"""Writes mostly wait for the disk."""
BACKLOG = 16


class Job(NamedTuple):
    """What a write needs."""

    file: File
    analysis: Analysis
    labels: Labels


Planned = tuple[TagResult, Job | None]


def refused(result: TagResult, error: FileError) -> TagResult:
    return replace(
        result, status="skipped" if isinstance(error, Skip) else "error", reason=error.reason, changes=()
    )


def write_all(
    planned: Iterable[Planned], policy: Policy, analyzer: Analyzer, description: str
) -> Iterator[TagResult]:
    """The results in order, each once its write is done. Stopping early lets begun writes finish."""

    def write(result: TagResult, job: Job) -> TagResult:
        try:
            changes = run.write(job.file.path, job.labels, policy, job.file.stat)
        except FileError as error:
            return refused(result, error)
        return replace(result, changes=changes, written=bool(changes), run=run.id if changes else None)

    def finish() -> TagResult:
        outcome, job = pending.popleft()
        result = outcome.result() if isinstance(outcome, Future) else outcome
        if job and result.written and isinstance(file := inspect(result.path, analyzer.cache), File):
            heard = job.analysis
            analyzer.remember(file.path, file.stat, heard.audio_id, heard.duration_s, heard.checksum)
        return result

    pending: collections.deque[tuple[TagResult | Future[TagResult], Job | None]] = collections.deque()
    with Run(description) as run:
        threads = ThreadPoolExecutor(THREADS)
        try:
            for result, job in planned:
                pending.append((threads.submit(write, result, job) if job else result, job))
                while pending and (len(pending) > BACKLOG or _is_done(pending[0][0])):
                    yield finish()
            while pending:
                yield finish()
        finally:
            threads.shutdown(cancel_futures=True)


def _is_done(outcome: TagResult | Future[TagResult]) -> bool:
    return not isinstance(outcome, Future) or outcome.done()
