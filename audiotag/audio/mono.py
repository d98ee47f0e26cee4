"""From decoded frames of any format to mono float32 at one rate."""

from collections.abc import Iterable, Iterator

import av
import numpy as np

from audiotag.plugin import FloatArray

CANCELLED_POWER = 0.01
"""A mix with less than this share of its channels' power has cancelled out: one channel is used."""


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


def mono_blocks(frames: Iterable[av.AudioFrame], block_s: float) -> Iterator[av.AudioFrame]:
    """The mean of the channels, in blocks of about `block_s`, which are far cheaper to handle than frames."""
    converters: dict[tuple[str, str, int], av.AudioResampler] = {}
    for block in _gather(frames, block_s):
        form = block.format.name, block.layout.name, block.sample_rate
        if form not in converters:
            layout = "mono" if block.layout.nb_channels == 1 else "stereo"
            converters[form] = av.AudioResampler("fltp", layout, threads=1)
        for planar in converters[form].resample(block):
            samples = _downmix(np.asarray(planar.to_ndarray(), np.float32))
            mono = av.AudioFrame.from_ndarray(samples[None], "fltp", "mono")
            mono.sample_rate = block.sample_rate
            yield mono


class Resampler:
    """Converts consecutive mono blocks, whose own rate may change, to one rate."""

    def __init__(self, rate_hz: int) -> None:
        self._rate_hz = rate_hz
        self._source_rate_hz = 0
        self._resampler: av.AudioResampler | None = None

    def push(self, block: av.AudioFrame | None) -> FloatArray:
        """The samples that are ready. None flushes."""
        ready: list[av.AudioFrame] = []
        if self._resampler and (block is None or block.sample_rate != self._source_rate_hz):
            ready += self._resampler.resample(None)
            self._resampler = None
        if block is not None:
            self._resampler = self._resampler or av.AudioResampler(rate=self._rate_hz, threads=1)
            self._source_rate_hz = block.sample_rate
            ready += self._resampler.resample(block)
        return np.concatenate([np.empty(0, np.float32), *(frame.to_ndarray()[0] for frame in ready)])
