"""A dataset's tracks once they have been heard. Rows wait on disk and frames in the cache, not in memory."""

import itertools
import os
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from audiotag import home, registry
from audiotag.analysis.analyzer import Analysis, Analyzer, Ref
from audiotag.errors import AudiotagError, FileError, Skip, log
from audiotag.learning.vectors import Lazy, TrackFrames, Vectorizer
from audiotag.plugin import Corpus, FloatArray, IntArray, Progress

TRAINING_WINDOWS = 24
"""How many windows of a long track a sampled feature hears."""


def load_corpus(dataset: str, data: str | os.PathLike[str] | None, progress: Progress) -> Corpus:
    """Load `name` or `name:key=value,...`, from `data` if given."""
    plugin = registry.dataset(dataset)
    path = None if data is None else Path(data).expanduser()
    if path is not None and not path.exists():
        raise FileError(path, "no such file or folder")
    corpus = plugin.impl.load(path, progress)
    if not corpus.tracks:
        raise AudiotagError(f"dataset {plugin.name} has no tracks{f' in {path}' if path else ''}")
    return corpus


class Rows(NamedTuple):
    """(n_rows, n_values), memory-mapped, and where each track's rows start; the last entry is n_rows."""

    values: FloatArray
    starts: IntArray

    @classmethod
    def spool(cls, tracks: Iterable[FloatArray]) -> Rows:
        """Write each track's rows to a file that vanishes with the result."""
        starts, n_values = [0], 0
        with tempfile.TemporaryFile(dir=home.cache_dir("cache")) as file:
            for rows in tracks:
                file.write(rows.astype(np.float32, copy=False).tobytes())
                starts.append(starts[-1] + len(rows))
                n_values = rows.shape[1]
            file.flush()
            values = np.memmap(file, np.float32, "r", shape=(starts[-1], n_values))
        return cls(np.asarray(values), np.array(starts))

    @property
    def track_of_row(self) -> IntArray:
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))

    def means(self) -> FloatArray:
        """-> (n_tracks, n_values), on disk too."""
        if len(self.values) == len(self.starts) - 1:
            return self.values
        spans = itertools.pairwise(self.starts)
        return self.spool(self.values[start:end].mean(axis=0, keepdims=True) for start, end in spans).values

    def take(self, tracks: IntArray) -> Rows:
        if np.array_equal(tracks, np.arange(len(self.starts) - 1)):
            return self
        return self.spool(self.values[self.starts[track] : self.starts[track + 1]] for track in tracks)


@dataclass
class Examples:
    """The tracks that could be heard. Methods take and yield indexes into these, not into the corpus."""

    analyzer: Analyzer
    positions: list[int] = field(default_factory=list)
    """Each one's index in the corpus."""
    refs: list[Ref] = field(default_factory=list)
    failed: list[FileError] = field(default_factory=list)
    """Files that were left out for a fault. Those that were skipped are not among them."""
    _summaries: Rows | None = None

    @property
    def audio_ids(self) -> list[str]:
        return [ref.audio_id for ref in self.refs]

    def hear(self, corpus: Corpus, positions: Sequence[int], progress: Progress) -> Iterator[Analysis]:
        """Analyse these tracks of the corpus. Each one that is left out gets a warning."""
        results = self.analyzer.run([corpus.tracks[position].path for position in positions], progress)
        for position, result in zip(positions, results, strict=True):
            if isinstance(result, Analysis) and not all(np.isfinite(part).all() for part in result.frames):
                result = FileError(result.path, "its features are not finite")
            if isinstance(result, FileError):
                log.warning("Left out %s", result)
                if not isinstance(result, Skip):
                    self.failed.append(result)
            else:
                self.positions.append(position)
                self.refs.append(result.ref)
                yield result
        if not self.refs:
            raise AudiotagError("none of the dataset's tracks could be analysed")

    def gather(
        self, corpus: Corpus, positions: Sequence[int], vectorizer: Vectorizer, progress: Progress
    ) -> None:
        """Hear the tracks. Summaries need no fitting, so they are made now, once for all folds."""
        analyses = self.hear(corpus, positions, progress)
        if vectorizer.encoders:
            for _ in analyses:
                pass
        else:
            self._summaries = Rows.spool(vectorizer.rows([analysis.frames])[0] for analysis in analyses)

    def frames(self, tracks: IntArray) -> Sequence[TrackFrames]:
        return Lazy(lambda track: self.analyzer.frames(self.refs[track]), tracks)

    def rows(self, vectorizer: Vectorizer, tracks: IntArray) -> Rows:
        """`vectorizer` is the one given to `gather`, fitted."""
        if self._summaries is not None:
            return self._summaries.take(tracks)
        return Rows(vectorizer.rows(self.frames(tracks))[0], np.arange(len(tracks) + 1))
