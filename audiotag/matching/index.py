"""Keeps an index in step with a set of originals: adds, updates and drops only what changed.

The index knows audio by its identity, so a renamed or retagged file is not heard again.
"""

import hashlib
import json
import os
import re
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from audiotag import home
from audiotag.analysis.analyzer import Analysis, Analyzer
from audiotag.analysis.worker import heartbeat
from audiotag.errors import FileError, Skip, describe, log
from audiotag.learning.vectors import Lazy
from audiotag.matching.method import Method
from audiotag.matching.store import Manifest, Store, StoredShard, open_shard
from audiotag.plugin import Feature, FloatArray, Progress
from audiotag.registry import Plugin

CHECKPOINT_S = 60.0
"""The most work that a kill can cost."""
CHECKPOINT_LOAD = 0.25
MERGE_RATIO = 4
"""A shard is merged with the smaller ones unless it is this many times their sum."""
MOST_DEAD = 0.25
REFIT_RATIO = 2


class _Described(NamedTuple):
    audio_id: str
    description: FloatArray | None
    """None if the index has this audio."""


@dataclass
class _Frames:
    """The workers' task where the index itself stores the frames, so that the cache need not."""

    feature: Plugin[Feature]
    known_ids: frozenset[str]

    def __call__(self, path: str) -> _Described:
        from audiotag.analysis import extraction
        from audiotag.audio.decode import Source

        with Source(path, heartbeat) as source:
            extraction.check_duration(source, [self.feature.impl])
            if source.identity() in self.known_ids:
                return _Described(source.identity(), None)
            (entry,) = extraction.hear_whole(source, [self.feature.impl])
            return _Described(source.identity(), entry.frames)


def file_stamp(path: str | Path) -> str:
    """Changes whenever the file does. Unlike the cache's stamp, it outlasts an upgrade and a remount."""
    stat = os.stat(path)
    return f"{stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}"


def index_folder(subject: str, method: Method) -> Path:
    """Where the index of `subject`, a folder's real path, is kept."""
    digest = hashlib.sha256(json.dumps([subject, method.to_json()], sort_keys=True).encode()).hexdigest()
    name = re.sub(r"[^A-Za-z0-9]+", "-", f"{os.path.basename(subject)[:40]} {method.retriever.name}")
    return home.data_dir("indexes") / f"{name.strip('-')}-{digest[:16]}"


class Index:
    """Call `update`, then read `manifest`, `paths` and `method`; `close` it after the last search."""

    def __init__(self, subject: str, method: Method) -> None:
        self.method = method
        self.store = Store(index_folder(subject, method))
        self.manifest = Manifest()
        self.paths: dict[str, list[str]] = defaultdict(list)
        """Audio identity -> the files that hold it."""
        self.problems: list[FileError] = []
        """The files that failed, and those that were skipped for the first time."""
        self._about = {"originals": subject, **method.to_json()}

    def close(self) -> None:
        self.store.close()

    def update(self, files: Mapping[str, str], analyzer: Analyzer, progress: Progress) -> None:
        """`files` maps a name that lasts from run to run to the path that reaches the file now."""
        with self.store.updating() as self.manifest:
            manifest = self.manifest
            manifest.about = self._about
            stamps = self._stamps(files)
            before = manifest.files
            if self._prepare_encoders([files[name] for name in stamps], analyzer, progress):
                manifest.shards = []
            stored = {audio_id for shard in manifest.shards for audio_id in shard.audio_ids}
            manifest.files = {
                name: entry
                for name, entry in before.items()
                if entry[0] == stamps.get(name) and (entry[1] in stored or not entry[1])
            }
            changed = {name: stamps[name] for name in stamps if name not in manifest.files}
            added = self._add(changed, files, stored, analyzer, progress) if changed else 0
            if manifest.files != before:
                self.store.commit(manifest)
            for name, (_, audio_id, _) in manifest.files.items():
                if audio_id:
                    self.paths[audio_id].append(files[name])
            dropped = len({entry[1] for entry in before.values()} - {"", *self.paths})
            while group := shards_to_merge(manifest.shards, set(self.paths)):
                progress("Merging the index", 0, 0)
                self._merge(group)
            if added or dropped:
                log.info(f"Index: {added:,} added, {dropped:,} dropped, {len(self.paths):,} in all")

    def _stamps(self, files: Mapping[str, str]) -> dict[str, str]:
        stamps = {}
        for name, path in files.items():
            try:
                stamps[name] = file_stamp(path)
            except OSError as error:
                self.problems.append(FileError(path, describe(error)))
        return stamps

    def _prepare_encoders(self, paths: Sequence[str], analyzer: Analyzer, progress: Progress) -> bool:
        """Fit them if the originals have doubled or halved since the last fit. -> whether it did."""
        vectorizer, manifest = self.method.vectorizer, self.manifest
        if not vectorizer or not vectorizer.encoders:
            return False
        refit = not manifest.fitted_on / REFIT_RATIO < len(paths) < manifest.fitted_on * REFIT_RATIO
        if refit and (refs := [r.ref for r in analyzer.run(paths, progress) if isinstance(r, Analysis)]):
            progress("Fitting the encoders", 0, 0)
            fitted = vectorizer.fit(Lazy(analyzer.frames, refs), np.random.default_rng(0))
            manifest.encoder_states, manifest.fitted_on = list(fitted.states), len(paths)
        self.method = replace(self.method, vectorizer=replace(vectorizer, states=manifest.encoder_states))
        return refit

    def _describe(
        self, paths: list[str], stored: set[str], analyzer: Analyzer
    ) -> Iterator[_Described | FileError]:
        vectorizer = self.method.vectorizer
        if vectorizer is None:
            yield from analyzer.executor.map(_Frames(self.method.features[0], frozenset(stored)), paths)
            return
        for heard in analyzer.run(paths):
            if isinstance(heard, FileError):
                yield heard
            else:
                known = heard.audio_id in stored
                yield _Described(heard.audio_id, None if known else vectorizer.vectors([heard.frames])[0])

    def _add(
        self,
        stamps: Mapping[str, str],
        files: Mapping[str, str],
        stored: set[str],
        analyzer: Analyzer,
        progress: Progress,
    ) -> int:
        """-> how many recordings were new."""
        retriever, count_before = self.method.retriever.impl, len(stored)
        waiting: dict[str, FloatArray] = {}
        load, since = 0.0, time.monotonic()
        progress("Indexing", 0, len(stamps))
        results = self._describe([os.path.abspath(files[name]) for name in stamps], stored, analyzer)
        for done, (name, result) in enumerate(zip(stamps, results, strict=True), 1):
            if isinstance(result, FileError):
                self.problems.append(type(result)(files[name], result.cause, result.remedy))
                if isinstance(result, Skip):  # an error may pass, so that file is tried again next time
                    self.manifest.files[name] = [stamps[name], "", result.reason]
            else:
                self.manifest.files[name] = [stamps[name], result.audio_id, ""]
                if result.description is not None and result.audio_id not in stored:
                    stored.add(result.audio_id)
                    waiting[result.audio_id] = result.description
                    load += retriever.load(result.description)
            progress("Indexing", done, len(stamps))
            due = done == len(stamps) or load > CHECKPOINT_LOAD or time.monotonic() - since > CHECKPOINT_S
            if waiting and due:
                loads = [retriever.load(description) for description in waiting.values()]
                arrays = retriever.pack(list(waiting.values()))
                self.manifest.shards.append(self.store.write_shard(arrays, list(waiting), loads))
                self.store.commit(self.manifest)
                waiting, load, since = {}, 0.0, time.monotonic()
        return len(stored) - count_before

    def _merge(self, group: Sequence[StoredShard]) -> None:
        """Replace these shards with one that holds what is alive in them."""
        retriever = self.method.retriever.impl
        arrays = {shard.name: open_shard(self.store.folder, shard) for shard in group}
        alive = [(s, at) for s in group for at, audio_id in enumerate(s.audio_ids) if audio_id in self.paths]
        shards = [shard for shard in self.manifest.shards if shard.name not in arrays]
        if alive:
            packed = retriever.pack(Lazy(lambda key: retriever.unpack(arrays[key[0].name], key[1]), alive))
            audio_ids, loads = [s.audio_ids[at] for s, at in alive], [s.loads[at] for s, at in alive]
            shards.append(self.store.write_shard(packed, audio_ids, loads))
        arrays.clear()
        self.manifest.shards = shards
        self.store.commit(self.manifest)


def shards_to_merge(shards: Sequence[StoredShard], alive: set[str]) -> list[StoredShard]:
    """The next group worth rewriting as one: small shards of like size, or one that is largely dead.

    Each shard costs every search a lookup, yet adding one track must not rewrite a large index.
    """
    live = {
        shard.name: sum(
            load for audio_id, load in zip(shard.audio_ids, shard.loads, strict=True) if audio_id in alive
        )
        for shard in shards
    }
    ordered = sorted(shards, key=lambda shard: live[shard.name])
    group, total = [], 0.0
    for count, shard in enumerate(ordered, 1):
        load = live[shard.name]
        if count > 1 and load <= MERGE_RATIO * total and total + load <= 1:
            group = ordered[:count]
        total += load
    return group or [shard for shard in ordered if live[shard.name] < (1 - MOST_DEAD) * sum(shard.loads)][:1]
