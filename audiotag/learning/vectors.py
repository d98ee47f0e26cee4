"""From a track's frames to the rows that a classifier or retriever takes: by summary, or through encoders."""

import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, overload

import numpy as np

from audiotag import registry
from audiotag.dsp import summary as summaries
from audiotag.errors import UsageError
from audiotag.plugin import Encoder, Feature, FloatArray, IntArray, State
from audiotag.registry import Plugin

type TrackFrames = Sequence[FloatArray]
"""One (n_frames, size) array for each feature."""

type Segment = float | Literal["track"] | None
"""Seconds, the whole track, or None for the features' own choice."""

MAX_ROW_VALUES = 100_000
ENCODE_TRACKS = 64
"""How many tracks an encoder gets at once, which bounds memory."""


class Lazy[T](Sequence[T]):
    """`[compute(key) for key in keys]`, with each item computed when it is asked for and never kept."""

    def __init__(self, compute: Callable[[Any], T], keys: Sequence[Any] | IntArray) -> None:
        self._compute = compute
        self._keys = keys

    def __len__(self) -> int:
        return len(self._keys)

    def __iter__(self) -> Iterator[T]:
        return map(self._compute, self._keys)

    @overload
    def __getitem__(self, index: int) -> T: ...
    @overload
    def __getitem__(self, index: slice) -> Lazy[T]: ...
    def __getitem__(self, index: int | slice) -> T | Lazy[T]:
        if isinstance(index, slice):
            return Lazy(self._compute, self._keys[index])
        return self._compute(self._keys[index])


def join_frames(track: TrackFrames) -> FloatArray:
    """-> (most frames, summed sizes). Each of a slower feature's frames is held equally long."""
    if len(track) == 1:
        return track[0]
    n_frames = max(map(len, track))
    return np.hstack([frames[np.arange(n_frames) * len(frames) // n_frames] for frames in track])


@dataclass(frozen=True, eq=False)
class Vectorizer:
    """Features, and either their summaries over segments or a chain of encoders. Make one with `build`."""

    features: Sequence[Plugin[Feature]]
    summaries: Sequence[str] = ()
    """One for each feature; none if there are encoders."""
    segment_s: float | None = None
    encoders: Sequence[Plugin[Encoder]] = ()
    states: Sequence[State] = ()
    """One for each encoder, after `fit`."""
    frame_rates_hz: Sequence[float] = ()
    """One for each feature, if there are segments. Kept here, since asking may start a feature's network."""

    @classmethod
    def build(
        cls,
        features: Sequence[Plugin[Feature]],
        summary: str | Sequence[str] | None = None,
        segment: Segment = None,
        encoders: Sequence[Plugin[Encoder]] = (),
    ) -> Vectorizer:
        """Fill in the features' defaults and check the combination. `summary` is one for all, or one each."""
        if encoders:
            if summary or segment not in (None, "track"):
                raise UsageError(
                    f"{encoders[0].name} takes whole tracks' frames: drop --summary and --segment"
                )
            return cls(features, encoders=encoders)
        texts = (
            [summary] if isinstance(summary, str) else summary or [f.impl.default_summary for f in features]
        )
        if len(texts) not in (1, len(features)):
            raise UsageError("give --summary once, or once for each --feature")
        if segment is None:
            usual = [feature.impl.default_segment_s for feature in features]
            segment = "track" if None in usual else max(filter(None, usual))
        if segment != "track" and not 0 < segment < np.inf:
            raise UsageError(f"--segment must be a number of seconds above 0, or 'track', not {segment}")
        built = cls(features, [*texts] * (len(features) // len(texts)))
        if segment != "track":
            built = replace(built, segment_s=segment, frame_rates_hz=[f.impl.frame_rate_hz for f in features])
        n_values = built._count_values()
        if n_values > MAX_ROW_VALUES:
            raise UsageError(
                f"that summary has {n_values:,} values, and the limit is {MAX_ROW_VALUES:,}; "
                "give c and r a size, as in m,c32"
            )
        return built

    @functools.cached_property
    def key(self) -> object:
        """Equal for two vectorizers only if they yield the same rows."""
        return (
            id(self) if self.encoders else (*(f.key for f in self.features), *self.summaries, self.segment_s)
        )

    def _count_values(self) -> int:
        n_values = 0
        for feature, text in zip(self.features, self.summaries, strict=True):
            try:
                n_values += sum(term.n_values for term in summaries.parse(text, feature.impl.size))
            except ValueError as error:
                raise UsageError(f"summary {text!r} does not suit {feature}: {error}") from None
        return n_values

    def fit(self, tracks: Sequence[TrackFrames], rng: np.random.Generator) -> Vectorizer:
        """A copy whose encoders have learnt from `tracks`, which may be `Lazy`. Summaries need no fitting."""
        states = []
        inputs: Sequence[FloatArray] = Lazy(join_frames, tracks)
        for position, encoder in enumerate(self.encoders, 1):
            states.append(encoder.impl.fit(inputs, rng))
            if position < len(self.encoders):
                inputs = list(_encode([(encoder, states[-1])], inputs)[:, None])
        return replace(self, states=states)

    def rows(self, tracks: Sequence[TrackFrames]) -> tuple[FloatArray, IntArray]:
        """-> (n_rows, n_values), and each row's track. A track has one row or more, and they are adjacent."""
        if self.encoders:
            chain = list(zip(self.encoders, self.states, strict=True))
            return _encode(chain, Lazy(join_frames, tracks)), np.arange(len(tracks))
        parts = [self._summarize(track) for track in tracks]
        return np.concatenate(parts), np.repeat(np.arange(len(parts)), [len(part) for part in parts])

    def vectors(self, tracks: Sequence[TrackFrames]) -> FloatArray:
        """-> (n_tracks, n_values): the mean of each track's rows."""
        return summaries.mean_by_track(*self.rows(tracks))

    def _summarize(self, track: TrackFrames) -> FloatArray:
        parts = [
            summaries.summarize(segments, summaries.parse(text, segments.shape[2]), feature.impl.reduce)
            for feature, text, segments in zip(
                self.features, self.summaries, self._segments(track), strict=True
            )
        ]
        return parts[0] if len(parts) == 1 else np.hstack(parts)

    def _segments(self, track: TrackFrames) -> list[FloatArray]:
        """(n_segments, n_frames, size) for each feature. The fastest sets the cuts and drops a remainder."""
        if self.segment_s is None:
            return [frames[None] for frames in track]
        fastest = max(range(len(track)), key=lambda index: len(track[index]))
        n_frames = len(track[fastest])
        length = max(1, int(min(self.segment_s * self.frame_rates_hz[fastest], n_frames)))
        if len(track) == 1:  # the usual case needs no copy
            return [track[0][: n_frames - n_frames % length].reshape(-1, length, track[0].shape[1])]
        starts = np.arange(n_frames // length)[:, None] * length
        return [
            frames[starts * len(frames) // n_frames + np.arange(max(1, length * len(frames) // n_frames))]
            for frames in track
        ]

    def to_json(self) -> dict[str, Any]:
        """All but the features. The states hold arrays, as `archive.write` accepts."""
        return {
            "summaries": list(self.summaries),
            "segment_s": self.segment_s,
            "encoders": [encoder.to_json() for encoder in self.encoders],
            "states": list(self.states),
            **({"frame_rates_hz": list(self.frame_rates_hz)} if self.segment_s else {}),
        }

    @classmethod
    def from_json(cls, features: Sequence[Plugin[Feature]], saved: Mapping[str, Any]) -> Vectorizer:
        """The inverse of `to_json`."""
        encoders = [registry.rebuild("model", encoder) for encoder in saved["encoders"]]
        rates_hz = saved["frame_rates_hz"] if saved["segment_s"] else ()
        return cls(features, saved["summaries"], saved["segment_s"], encoders, saved["states"], rates_hz)


def _encode(chain: Sequence[tuple[Plugin[Encoder], State]], tracks: Sequence[FloatArray]) -> FloatArray:
    parts = []
    for start in range(0, len(tracks), ENCODE_TRACKS):
        batch = tracks[start : start + ENCODE_TRACKS]
        for encoder, state in chain:
            vectors = encoder.impl.encode(state, batch)
            batch = list(vectors[:, None])
        parts.append(vectors)
    return np.concatenate(parts, dtype=np.float32)
