"""From decoded frames of any format to mono float32 at one rate."""

import functools
import math
import threading
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import av
import numpy as np

from audiotag.plugin import FloatArray

CANCELLED_POWER = 0.01
"""A mix with less than this share of its channels' power has cancelled out: one channel is used."""
SILENT_PEAK = 2e-4
"""-74 dB: dither and digital silence, but no music, however quietly it was mastered."""
FULL_SCALE = {"s16": 2**15, "s16p": 2**15, "s32": 2**31, "s32p": 2**31}
FILTER_SAMPLES = 64
"""More than the length of FFmpeg's resampling filter, at the lower of the two rates."""


class Mono(NamedTuple):
    """(n_samples,) float32, at the file's own rate."""

    samples: FloatArray
    rate_hz: int

    def first_audible(self) -> int | None:
        loud = np.abs(self.samples) > SILENT_PEAK
        return int(loud.argmax()) if loud.any() else None


def _gather(frames: Iterable[av.AudioFrame], block_s: float) -> Iterator[av.AudioFrame]:
    """A block ends early where the format changes, as it does in joined MP3s and chained Oggs."""
    fifo = av.AudioFifo()
    for frame in frames:
        frame.pts = None
        try:
            fifo.write(frame)
        except ValueError:
            if (block := fifo.read()) is not None:
                yield block
            fifo = av.AudioFifo()
            fifo.write(frame)
        if fifo.samples >= block_s * frame.sample_rate and (block := fifo.read()) is not None:
            yield block
    if (block := fifo.read()) is not None:
        yield block


def _downmix(channels: FloatArray) -> FloatArray:
    """(n_channels, n_samples), one or two channels -> (n_samples,), finite.

    FFmpeg's own mono is 3 dB above the mean, and silent for opposed channels.
    """
    power = float(np.vdot(channels, channels)) / len(channels)
    if not np.isfinite(power):
        return _downmix(np.nan_to_num(channels).clip(-1, 1))
    if len(channels) == 1:
        return np.asarray(channels[0])
    mix: FloatArray = channels[0] + channels[1]
    mix *= 0.5
    return mix if float(np.vdot(mix, mix)) >= CANCELLED_POWER * power else channels[0]


def _from_integers(block: av.AudioFrame) -> FloatArray:
    """(n_channels, n_samples), exactly as FFmpeg would convert it, in a fraction of the time."""
    samples = block.to_ndarray()
    if block.format.is_packed:
        samples = samples.reshape(-1, block.layout.nb_channels).T
    channels: FloatArray = samples.astype(np.float32, order="C")
    channels *= 1 / FULL_SCALE[block.format.name]
    return channels


def mono_blocks(frames: Iterable[av.AudioFrame], block_s: float) -> Iterator[Mono]:
    """The mean of the channels, in blocks of about `block_s`, which are far cheaper to handle than frames."""
    converters: dict[tuple[str, str, int], av.AudioResampler] = {}
    for block in _gather(frames, block_s):
        if block.format.name in FULL_SCALE and block.layout.nb_channels <= 2:
            yield Mono(_downmix(_from_integers(block)), block.sample_rate)
            continue
        form = block.format.name, block.layout.name, block.sample_rate
        if form not in converters:
            layout = "mono" if block.layout.nb_channels == 1 else "stereo"
            converters[form] = av.AudioResampler("fltp", layout, threads=1)
        for planar in converters[form].resample(block):
            yield Mono(_downmix(np.asarray(planar.to_ndarray(), np.float32)), block.sample_rate)


class Resampler:
    """Converts consecutive blocks, whose own rate may change, to one rate.

    With `from_onset`, all before the first audible sample is dropped.
    """

    def __init__(self, rate_hz: int, *, from_onset: bool = False) -> None:
        self._rate_hz = rate_hz
        self._awaits_onset = from_onset
        self._source_rate_hz = 0
        self._resampler: av.AudioResampler | None = None

    def push(self, block: Mono | None) -> FloatArray:
        """The samples that are ready. None flushes."""
        if self._awaits_onset and block is not None:
            onset = block.first_audible()
            self._awaits_onset = onset is None
            block = None if onset is None else Mono(block.samples[onset:], block.rate_hz)
        ready: list[av.AudioFrame] = []
        if self._resampler and (block is None or block.rate_hz != self._source_rate_hz):
            ready += self._resampler.resample(None)
            self._resampler = None
        if block is not None:
            self._resampler = self._resampler or av.AudioResampler(rate=self._rate_hz, threads=1)
            self._source_rate_hz = block.rate_hz
            frame = av.AudioFrame.from_ndarray(np.asarray(block.samples[None], np.float32), "fltp", "mono")
            frame.sample_rate = block.rate_hz
            ready += self._resampler.resample(frame)
        return np.concatenate([np.empty(0, np.float32), *(frame.to_ndarray()[0] for frame in ready)])


class _ExcerptResampler:
    """Designing a filter costs five times as much as applying it to 3 s, so one serves all excerpts.

    Zeros follow each excerpt until the filter is empty and in its first phase again.
    """

    def __init__(self, source_rate_hz: int, rate_hz: int) -> None:
        self._source_rate_hz, self._rate_hz = source_rate_hz, rate_hz
        self._resampler = Resampler(rate_hz)
        self._lock = threading.Lock()
        zeros = self._padded(np.empty(0, np.float32))
        self._delay = len(zeros.samples) * rate_hz // source_rate_hz - len(self._resampler.push(zeros))

    def _padded(self, samples: FloatArray) -> Mono:
        period = self._source_rate_hz // math.gcd(self._source_rate_hz, self._rate_hz)
        n_zeros = FILTER_SAMPLES * math.ceil(self._source_rate_hz / self._rate_hz)
        n_zeros += -(len(samples) + n_zeros) % period
        return Mono(np.concatenate([samples, np.zeros(n_zeros, np.float32)]), self._source_rate_hz)

    def __call__(self, samples: FloatArray) -> FloatArray:
        with self._lock:
            resampled = self._resampler.push(self._padded(samples))
        return resampled[self._delay :][: len(samples) * self._rate_hz // self._source_rate_hz]


_excerpt_resampler = functools.lru_cache(maxsize=8)(_ExcerptResampler)


def resample_excerpt(excerpt: Mono, rate_hz: int) -> FloatArray:
    """Convert a piece that stands alone."""
    return _excerpt_resampler(excerpt.rate_hz, rate_hz)(excerpt.samples)
