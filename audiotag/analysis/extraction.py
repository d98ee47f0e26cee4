"""Decodes one file and computes its features. This runs in the workers."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from audiotag.analysis.cache import Entry
from audiotag.analysis.listening import MAX_WINDOWS, ROUNDS, SHORT_TRACK_WINDOWS, Listening, spread
from audiotag.analysis.worker import heartbeat
from audiotag.audio.decode import Source
from audiotag.audio.mono import SILENT_PEAK
from audiotag.errors import Skip, too_short
from audiotag.plugin import Feature, FloatArray

MAX_HOURS = 12
MAX_HOURS_IN_MEMORY = 2
"""For a feature that takes the whole track at once."""


def check_duration(source: Source, features: Sequence[Feature]) -> None:
    limit = MAX_HOURS if all(feature.streams for feature in features) else MAX_HOURS_IN_MEMORY
    if source.duration_s > limit * 3600:
        cause = f"{source.duration_s / 3600:.1f} hours long, and the limit is {limit}"
        raise Skip(source.path, cause, "split it into shorter files")


def is_audible(audio: FloatArray) -> bool:
    return bool(len(audio)) and max(float(audio.max()), -float(audio.min())) > SILENT_PEAK


def _dtype(feature: Feature) -> str:
    return "float16" if feature.sampled else "float32"


def _frames(feature: Feature, audio: FloatArray) -> FloatArray:
    frames: FloatArray = np.asarray(feature.extract(audio), _dtype(feature))
    if frames.ndim != 2 or frames.shape[1] != feature.size or not np.isfinite(frames).all():
        raise ValueError(f"{type(feature).__name__} must return finite (n_frames, {feature.size}) values")
    heartbeat()
    return frames


class _Stream:
    """Feeds one feature with whole windows as the audio arrives."""

    def __init__(self, feature: Feature) -> None:
        self.feature = feature
        self.n_samples = 0
        self._waiting: list[FloatArray] = []
        # One buffer: small arrays, kept among freed blocks of audio, would fragment the heap by gigabytes.
        self._frames = bytearray()

    def push(self, audio: FloatArray) -> None:
        self.n_samples += len(audio)
        self._waiting.append(audio)
        window, hop = self.feature.window_samples, self.feature.hop_samples
        if not self.feature.streams or sum(map(len, self._waiting)) < window:
            return
        audio = np.concatenate(self._waiting)
        starts = range(0, len(audio) - window + 1, hop)
        self._waiting = [audio[starts[-1] + hop :]]
        if self.feature.sampled:
            pieces = list(filter(is_audible, (audio[start : start + window] for start in starts)))
        else:
            pieces = [audio[: starts[-1] + window]]
        for piece in pieces:
            self._frames += _frames(self.feature, piece).tobytes()

    def finish(self) -> FloatArray | None:
        if not self.feature.streams or self.n_samples < self.feature.window_samples:
            audio, self._waiting = np.concatenate(self._waiting), []
            if (n_missing := self.feature.min_samples - len(audio)) > 0:
                audio = np.pad(audio, (n_missing, 0))  # give back some of the silence before the onset
            return _frames(self.feature, audio)
        frames = np.frombuffer(self._frames, _dtype(self.feature)).reshape(-1, self.feature.size)
        return frames if len(frames) else None


def hear_whole(source: Source, features: Sequence[Feature]) -> list[Entry]:
    """Every frame of each feature, from one pass of the decoder.

    Sampled features start at the first audible sample, and skip silent windows.
    """
    streams = [_Stream(feature) for feature in features]
    forms = sorted({(feature.rate_hz, feature.sampled) for feature in features})
    audible = False
    for blocks in source.blocks([rate_hz for rate_hz, _ in forms], [sampled for _, sampled in forms]):
        heartbeat()
        audible = audible or is_audible(blocks[0])
        for stream in streams:
            stream.push(blocks[forms.index((stream.feature.rate_hz, stream.feature.sampled))])
    entries = []
    for stream in streams:
        heard_s, needed_s = np.divide([stream.n_samples, stream.feature.min_samples], stream.feature.rate_hz)
        if heard_s < needed_s and stream.feature.sampled:
            heard_s += source.onset_s
        if heard_s < needed_s:
            raise too_short(source.path, heard_s, needed_s)
        if not audible or (frames := stream.finish()) is None:
            raise Skip(source.path, "silent")
        entries.append(Entry(frames))
    return entries


def count_windows(length_s: float, feature: Feature) -> int:
    return max(0, round(length_s * feature.rate_hz) - feature.window_samples) // feature.hop_samples + 1


def _audible_windows(source: Source, feature: Feature, n_windows: int) -> Iterator[FloatArray]:
    for index in itertools.islice(spread(n_windows), MAX_WINDOWS):
        start_s = source.onset_s + index * feature.hop_samples / feature.rate_hz
        audio = source.window(start_s, feature.window_samples, feature.rate_hz)
        heartbeat()
        if len(audio) == feature.window_samples and is_audible(audio):
            yield audio


def hear_windows(source: Source, listening: Listening) -> list[Entry]:
    """The windows of `hear_whole` in the order of `spread`, round by round, until they are enough."""
    features = [feature.impl for feature in listening.features]
    is_long = count_windows(source.duration_s, features[0]) > SHORT_TRACK_WINDOWS and source.seekable
    n_windows = count_windows(source.duration_s - source.onset_s, features[0]) if is_long else 0
    if n_windows > SHORT_TRACK_WINDOWS:
        heard: list[list[FloatArray]] = [[] for _ in features]
        windows = _audible_windows(source, features[0], n_windows)
        for count in sorted({*ROUNDS, listening.max_windows or MAX_WINDOWS}):
            # Decoding a whole round first keeps each stage's code and weights in the processor's cache.
            batch = list(itertools.islice(windows, count - len(heard[0])))
            for feature, frames in zip(features, heard, strict=True):
                frames.extend(_frames(feature, audio) for audio in batch)
            if len(heard[0]) == count:
                entries = [Entry(np.concatenate(frames), False, n_windows) for frames in heard]
                if listening.suffices(entries):
                    return entries
        if len(heard[0]) > SHORT_TRACK_WINDOWS:
            return [Entry(np.concatenate(frames), True, n_windows) for frames in heard]
    whole = [entry.frames for entry in hear_whole(source, features)]
    n_windows = len(whole[0])
    if n_windows <= SHORT_TRACK_WINDOWS:
        return [Entry(frames) for frames in whole]
    order = list(itertools.islice(spread(n_windows), MAX_WINDOWS))
    return [Entry(frames[order], True, n_windows) for frames in whole]
