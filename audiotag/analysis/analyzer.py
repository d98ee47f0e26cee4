"""Files in, frames out: from the cache where it has them, and from the workers where it does not."""

import functools
import json
import os
from collections.abc import Iterable, Iterator, Sequence, Sized
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple, Self

from audiotag.analysis.cache import Cache, Entry, limit_bytes
from audiotag.analysis.executors import open_executor
from audiotag.analysis.listening import SHORT_TRACK_WINDOWS, Listening, Settled
from audiotag.analysis.ordered import LONG_LOOK_AHEAD, LOOK_AHEAD
from audiotag.analysis.worker import heartbeat
from audiotag.errors import FileError, Skip, describe
from audiotag.plugin import Feature, FloatArray, Progress, no_progress
from audiotag.registry import Plugin


class Ref(NamedTuple):
    """Enough to get an analysis's frames again."""

    path: str
    audio_id: str
    checksum: int = 0


@dataclass(frozen=True)
class Analysis:
    """One file's features."""

    path: str
    audio_id: str
    """The same for the same encoded audio, whatever its name and tags."""
    duration_s: float
    frames: list[FloatArray]
    """(n_frames, size) for each feature."""
    checksum: int = 0
    """Of the packets that were heard, where `audio_id` covers only a sample of a long track."""

    @property
    def ref(self) -> Ref:
        return Ref(self.path, self.audio_id, self.checksum)


class _Request(NamedTuple):
    path: str
    absolute_path: str
    stat: os.stat_result | FileError


@dataclass
class _Heard:
    """A worker's answer."""

    request: _Request
    audio_id: str = ""
    duration_s: float = 0.0
    checksum: int = 0
    new_entries: dict[str, Entry] = field(default_factory=dict)
    frames: list[FloatArray] | None = None
    skip: tuple[str, str] | None = None


@dataclass
class _Hear:
    """The workers' task. Local workers may look in the cache, which finds renamed and retagged files."""

    listening: Listening
    cache_file: Path | None

    @functools.cached_property
    def _cache(self) -> Cache | None:
        return Cache(self.cache_file, repair=False) if self.cache_file else None

    def __call__(self, request: _Request) -> _Heard:
        try:
            return self._hear(request)
        except Skip as skip:
            return _Heard(request, skip=(skip.cause, skip.remedy))
        except FileError as error:
            unseen = self.cache_file is None and not os.path.exists(request.absolute_path)
            remedy = "the cluster's workers must see it at the same path" if unseen else error.remedy
            raise FileError(request.path, error.cause, remedy) from error

    def _hear(self, request: _Request) -> _Heard:
        # The decoder loads only here, so a run that is answered from the cache never pays for it.
        from audiotag.analysis import extraction
        from audiotag.audio.decode import Source

        listening = self.listening
        features = [feature.impl for feature in listening.features]
        with Source(request.absolute_path, heartbeat) as source:
            extraction.check_duration(source, features)
            sampled = listening.in_windows and (
                extraction.count_windows(source.duration_s, features[0]) > SHORT_TRACK_WINDOWS
            )
            heard = _Heard(request, source.identity(sampled=sampled), source.duration_s)
            old: list[Entry | None] = [None] * len(features)
            if self._cache:
                old = listening.recall(self._cache, heard.audio_id)
            heard.frames = listening.select(old)
            trails = {entry.trail for entry in old if entry and entry.trail}
            if heard.frames is not None and all(source.holds(json.loads(trail)) for trail in trails):
                heard.checksum = _checksum(old)
                return heard
            if listening.in_windows:
                missing = list(range(len(features)))
                new = extraction.hear_windows(source, listening)
                if sampled:
                    new = [replace(entry, trail=json.dumps(source.trail)) for entry in new]
            else:
                missing = [index for index, entry in enumerate(old) if entry is None]
                new = extraction.hear_whole(source, [features[index] for index in missing])
        for index, entry in zip(missing, new, strict=True):
            old[index] = heard.new_entries[listening.keys[index]] = entry
        heard.frames, heard.checksum = listening.select(old), _checksum(old)
        return heard


def _checksum(entries: Iterable[Entry | None]) -> int:
    return sum(entry.checksum for entry in entries if entry)


class Analyzer:
    """Computes features for files. Use it in a `with` block.

    With `max_windows`, sampled features hear at most that many windows of a long track, and fewer once
    `settled` says so. `executor` is free for the caller's own tasks.
    """

    def __init__(
        self,
        features: Sequence[Plugin[Feature]],
        jobs: int | None = None,
        cluster: str | None = None,
        max_windows: int | None = None,
        settled: Settled | None = None,
    ) -> None:
        self._listening = listening = Listening(tuple(features), max_windows, settled)
        self._identity_topic = " ".join(["windows", *listening.keys]) if listening.in_windows else "audio"
        self._skip_topic = " ".join(["skip", *listening.keys])
        self._cache_bytes = limit_bytes()
        self.cache = Cache()
        self._task = _Hear(listening, None if cluster else self.cache.file)
        self.executor = open_executor(jobs, cluster)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.executor.close()
        self.cache.trim(self._cache_bytes)
        self.cache.close()

    def run(
        self, paths: Iterable[str | os.PathLike[str]], progress: Progress = no_progress
    ) -> Iterator[Analysis | FileError]:
        """One result for each path, in order. A Skip is a FileError too."""
        total = len(paths) if isinstance(paths, Sized) else 0
        progress("Listening", 0, total)
        results = self.executor.map(
            self._task,
            map(_request, paths),
            known=self._recall,
            path_of=lambda request: request.path,
            look_ahead=LONG_LOOK_AHEAD if self._listening.in_windows else LOOK_AHEAD,
        )
        for done, result in enumerate(results, 1):
            outcome = self._store(result) if isinstance(result, _Heard) else result
            progress("Listening", done, total)
            yield outcome

    def frames(self, ref: Ref) -> list[FloatArray]:
        """An earlier analysis's frames: from the cache or, if they are gone, from the file."""
        frames = self._cached(ref.audio_id, ref.checksum)
        if frames is not None:
            return frames
        (result,) = self.run([ref.path])
        if isinstance(result, FileError):
            raise result
        return result.frames

    def remember(
        self, path: str, stat: os.stat_result, audio_id: str, duration_s: float, checksum: int = 0
    ) -> None:
        """Record which audio the file holds in this state, so that the next run need not open it."""
        self.cache.remember(path, stat, self._identity_topic, [audio_id, duration_s, checksum])

    def _cached(self, audio_id: str, checksum: int) -> list[FloatArray] | None:
        entries = self._listening.recall(self.cache, audio_id)
        return self._listening.select(entries) if _checksum(entries) == checksum else None

    def _recall(self, request: _Request) -> Analysis | FileError | _Heard | None:
        path, _, stat = request
        if isinstance(stat, FileError):
            return stat
        if known := self.cache.fact(path, stat, self._identity_topic):
            audio_id, duration_s, checksum = known
            if (frames := self._cached(audio_id, checksum)) is not None:
                return Analysis(path, audio_id, duration_s, frames, checksum)
        skip = self.cache.fact(path, stat, self._skip_topic)
        return Skip(path, *skip) if skip else None

    def _store(self, heard: _Heard) -> Analysis | FileError:
        path, _, stat = heard.request
        assert not isinstance(stat, FileError)
        if heard.skip:
            self.cache.remember(path, stat, self._skip_topic, heard.skip)
            return Skip(path, *heard.skip)
        assert heard.frames is not None
        for key, entry in heard.new_entries.items():
            self.cache.put(heard.audio_id, key, entry)
        self.remember(path, stat, heard.audio_id, heard.duration_s, heard.checksum)
        return Analysis(path, heard.audio_id, heard.duration_s, heard.frames, heard.checksum)


def _request(path: str | os.PathLike[str]) -> _Request:
    name = os.fspath(path)
    try:
        return _Request(name, os.path.abspath(name), os.stat(name))
    except OSError as error:
        return _Request(name, name, FileError(name, describe(error)))
