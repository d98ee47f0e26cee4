"""A track's labels over time."""

import os
from dataclasses import dataclass

import numpy as np

from audiotag.analysis.executors import open_executor
from audiotag.analysis.ordered import Executor
from audiotag.analysis.worker import heartbeat
from audiotag.errors import FileError
from audiotag.learning.tagger import Tagger, load_tagger
from audiotag.plugin import FloatArray

SHORTEST_STRETCH_S = 3.0


@dataclass(frozen=True)
class Timeline:
    """Each label's probability in stretches spread evenly over a track. A silent stretch scores 0."""

    duration_s: float
    starts_s: list[float]
    scores: FloatArray
    """(n_stretches, n_labels), in the order of `Tagger.labels`."""


@dataclass(frozen=True)
class _Trace:
    tagger: Tagger
    max_stretches: int

    def __call__(self, path: str) -> Timeline:
        from audiotag.analysis.extraction import is_audible
        from audiotag.audio.decode import Source

        features = [feature.impl for feature in self.tagger.features]
        length_s = max(SHORTEST_STRETCH_S, *(f.window_samples / f.rate_hz for f in features))
        with Source(path, heartbeat) as source:
            duration_s = source.duration_s
            count = min(self.max_stretches, max(1, int(duration_s / length_s)))
            starts_s = np.linspace(0, max(0, duration_s - length_s - 0.1), count).tolist()
            scores = np.zeros((count, len(self.tagger.labels)), np.float32)
            for row, start_s in zip(scores, starts_s, strict=True):
                heartbeat()
                audio = [source.excerpt(start_s, length_s, f.rate_hz) for f in features]
                pairs = list(zip(features, audio, strict=True))
                if all(len(samples) >= f.min_samples and is_audible(samples) for f, samples in pairs):
                    row[:] = self.tagger.predict([[f.extract(samples) for f, samples in pairs]])[0]
        return Timeline(duration_s, starts_s, scores)


def trace(path: str | os.PathLike[str], tagger: Tagger, max_stretches: int, executor: Executor) -> Timeline:
    """As `explain`, on workers that are running already."""
    (result,) = executor.map(_Trace(tagger, max_stretches), [os.fspath(path)])
    if isinstance(result, FileError):
        raise result
    return result


def explain(
    path: str | os.PathLike[str], *, tagger: Tagger | str | None = None, max_stretches: int = 60
) -> Timeline:
    """How a tagger hears each part of one track."""
    with open_executor(1) as executor:
        return trace(
            path, tagger if isinstance(tagger, Tagger) else load_tagger(tagger), max_stretches, executor
        )
