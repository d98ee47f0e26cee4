"""Searches a folder of originals for each of some queries."""

import contextlib
import functools
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from audiotag.analysis.analyzer import Analyzer
from audiotag.analysis.executors import open_executor
from audiotag.audio.scan import Paths, scan
from audiotag.errors import FileError, Skip, UsageError, log, too_short
from audiotag.matching.index import Index
from audiotag.matching.method import Method
from audiotag.matching.results import Match, Result
from audiotag.matching.store import StoredShard, open_shard
from audiotag.plugin import FloatArray, Progress, no_progress
from audiotag.registry import Plugin
from audiotag.retrieval import Arrays, Retriever, Shard

DEFAULT_TOP = 10
LONGEST_QUERY_S = 3600
SHORTEST_QUERY_S = 0.5
SEARCH_PATIENCE_S = 1800.0


@dataclass
class _Search:
    """Searches the shards for one query, in a worker or here."""

    retriever: Plugin[Retriever]
    folder: Path
    shards: Sequence[StoredShard]
    paths: Mapping[str, Sequence[str]]
    top: int
    threads: int

    @functools.cached_property
    def _arrays(self) -> list[Arrays]:
        return [open_shard(self.folder, shard) for shard in self.shards]

    @functools.cached_property
    def _files(self) -> dict[str, object]:
        return {path: _file_identity(path) for paths in self.paths.values() for path in paths}

    def __call__(self, query: str) -> Result:
        # The decoder loads only in the workers.
        from audiotag.audio.decode import Source
        from audiotag.audio.mono import SILENT_PEAK

        rate_hz = self.retriever.impl.query_rate_hz
        assert rate_hz
        with Source(query) as source:
            if source.duration_s > LONGEST_QUERY_S:
                minutes, limit = source.duration_s / 60, LONGEST_QUERY_S // 60
                cause = f"{minutes:.0f} minutes long, and a query's limit is {limit}"
                raise Skip(query, cause, "split it into shorter files")
            audio = np.concatenate([block for (block,) in source.blocks([rate_hz])])
        if len(audio) < SHORTEST_QUERY_S * rate_hz:
            raise too_short(query, len(audio) / rate_hz, SHORTEST_QUERY_S)
        if np.ptp(audio) <= 2 * SILENT_PEAK:
            raise Skip(query, "silent")
        return self.rank(query, len(audio) / rate_hz, audio)

    def rank(self, query: str, duration_s: float, heard: FloatArray) -> Result:
        itself = _file_identity(query)

        def others(audio_id: str) -> list[str]:
            return [path for path in self.paths.get(audio_id, ()) if self._files[path] != itself]

        shards = [
            Shard(arrays, np.array([bool(others(audio_id)) for audio_id in stored.audio_ids]))
            for arrays, stored in zip(self._arrays, self.shards, strict=True)
        ]
        matches = [
            Match(path, found.score, found.confident, found.placements)
            for found in self.retriever.impl.search(shards, heard, self.top, self.threads)
            for path in others(self.shards[found.shard].audio_ids[found.position])
        ]
        kept = (match for rank, match in enumerate(matches) if rank < self.top or match.confident)
        return Result(query, duration_s, tuple(kept))


def _file_identity(path: str) -> object:
    """Equal for two names of one file."""
    with contextlib.suppress(OSError):
        stat = os.stat(path)
        if stat.st_ino:
            return stat.st_dev, stat.st_ino
    return os.path.realpath(path)


class Matcher:
    """Brings the index of some originals up to date, then answers queries. Use it in a `with` block.

    `originals` is a folder, or a list of files. `problems` holds those that could not be indexed.
    """

    def __init__(
        self,
        originals: Paths,
        method: Method | None = None,
        *,
        jobs: int | None = None,
        cluster: str | None = None,
        progress: Progress = no_progress,
    ) -> None:
        method = method or Method.build()
        subject, files, self.problems = _list_originals(originals)
        with contextlib.ExitStack() as stack:
            self._analyzer = stack.enter_context(Analyzer(method.features, jobs, cluster))
            # The index stays with the client, so searches never go to a cluster.
            self._executor = stack.enter_context(open_executor(jobs)) if cluster else self._analyzer.executor
            self._index = stack.enter_context(contextlib.closing(Index(subject, method)))
            self._index.update(files, self._analyzer, progress)
            self.problems += self._index.problems
            if not self._index.paths:
                reasons = [f"{name}: {entry[2]}" for name, entry in self._index.manifest.files.items()]
                example = [*map(str, self.problems), *reasons][0]
                raise FileError(subject, f"none of its audio files can be used ({example})")
            self._open = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._open.close()

    def search(
        self,
        queries: str | os.PathLike[str] | Iterable[str | os.PathLike[str] | FileError],
        top: int = DEFAULT_TOP,
        progress: Progress = no_progress,
    ) -> Iterator[Result]:
        """One result for each query file, in order: the `top` best originals, and all confident ones."""
        if top < 1:
            raise UsageError(f"top must be at least 1, not {top}")
        given = [queries] if isinstance(queries, str | os.PathLike) else queries
        listed = [query if isinstance(query, FileError) else os.fspath(query) for query in given]
        paths = [query for query in listed if isinstance(query, str)]
        answers = self._answers(paths, top)
        for done, query in enumerate(listed):
            progress("Matching", done, len(listed))
            answer = next(answers) if isinstance(query, str) else query
            yield Result(answer.path, problem=answer) if isinstance(answer, FileError) else answer

    def _answers(self, paths: Sequence[str], top: int) -> Iterator[Result | FileError]:
        index, method = self._index, self._index.method
        threads = max(self._executor.width // max(len(paths), 1), 1)
        task = _Search(method.retriever, index.store.folder, index.manifest.shards, index.paths, top, threads)
        if method.retriever.impl.query_rate_hz:
            yield from self._executor.map(task, paths, patience_s=SEARCH_PATIENCE_S)
            return
        for heard in self._analyzer.run(paths):
            if isinstance(heard, FileError):
                yield heard
            else:
                vectorizer = method.vectorizer
                description = vectorizer.vectors([heard.frames])[0] if vectorizer else heard.frames[0]
                yield task.rank(heard.path, heard.duration_s, description)


def _list_originals(originals: Paths) -> tuple[str, dict[str, str], list[FileError]]:
    """-> what the index is of, the files by their lasting names, and what could not be listed."""
    if not isinstance(originals, str | os.PathLike):
        files = {os.path.abspath(path): os.fspath(path) for path in originals}
        if not files:
            raise UsageError("there are no originals to search")
        return f"{os.path.dirname(min(files))} (chosen files)", files, []
    folder = os.fspath(originals)
    if not os.path.isdir(folder):
        cause = "not a folder" if os.path.exists(folder) else "no such folder"
        raise FileError(folder, cause, "--index takes the folder that holds the originals")
    found = list(scan([folder]))
    files = {Path(path).relative_to(folder).as_posix(): path for path in found if isinstance(path, str)}
    problems = [
        problem for problem in found if isinstance(problem, FileError) and not isinstance(problem, Skip)
    ]
    if not files:
        raise problems[0] if problems else FileError(folder, "holds no audio files to search")
    return os.path.realpath(folder), files, problems


def match(
    queries: Paths,
    index: str | os.PathLike[str],
    *,
    features: Sequence[str] = (),
    models: Sequence[str] = (),
    summary: str | Sequence[str] | None = None,
    top: int = DEFAULT_TOP,
    jobs: int | None = None,
    cluster: str | None = None,
    progress: Progress = no_progress,
) -> list[Result]:
    """Search the originals in the folder `index` for each query file, and each file in a query folder.

    A query that fails has a result with a `problem`. An original that fails is logged as a warning.
    """
    listed = list(scan(queries))
    method = Method.build(features, models, summary)
    with Matcher(index, method, jobs=jobs, cluster=cluster, progress=progress) as matcher:
        for problem in matcher.problems:
            log.warning(f"not indexed: {problem}")
        return list(matcher.search(listed, top, progress))
