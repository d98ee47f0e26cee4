"""From decoded frames of any format to mono float32 at one rate."""

from collections.abc import Iterable, Iterator

import av
import numpy as np

from audiotag.plugin import FloatArray

CANCELLED_POWER = 0.01
"""A mix with less than this share of its channels' power has cancelled out: one channel is used."""


def _format_of(frame: av.AudioFrame) -> tuple[str, str, int]:
    return frame.format.name, frame.layout.name, frame.sample_rate


def gather(frames: Iterable[av.AudioFrame], block_s: float) -> Iterator[av.AudioFrame]:
    """Join frames into blocks of about `block_s`, which are far cheaper to resample.

    A block ends early where the format changes, as it does in joined MP3s and chained Oggs.
    """
    fifo, room = av.AudioFifo(), 0.0
    for frame in frames:
        frame.pts = None
        try:
            fifo.write(frame)
        except ValueError:
            if (block := fifo.read()) is not None:
                yield block
            fifo = av.AudioFifo()
            fifo.write(frame)
        room = room or block_s * frame.sample_rate
        if fifo.samples >= room and (block := fifo.read()) is not None:
            yield block
    if (block := fifo.read()) is not None:
        yield block


def _downmix(channels: FloatArray) -> FloatArray:
    """(n_channels, n_samples), one or two channels -> (n_samples,), finite."""
    power = float(np.einsum("ij,ij->", channels, channels)) / len(channels)
    if not np.isfinite(power):
        return _downmix(np.nan_to_num(channels).clip(-1, 1))
    if len(channels) == 1:
        return np.asarray(channels[0])
    mix: FloatArray = (channels[0] + channels[1]) * np.float32(0.5)
    return mix if float(np.einsum("i,i->", mix, mix)) >= CANCELLED_POWER * power else channels[0]


class Resampler:
    """Converts consecutive blocks. The result is the mean of the channels."""

    def __init__(self, rate_hz: int) -> None:
        self._rate_hz = rate_hz
        self._format: tuple[str, str, int] | None = None
        self._resampler: av.AudioResampler | None = None

    def push(self, block: av.AudioFrame | None) -> FloatArray:
        """The samples that are ready. None flushes."""
        ready: list[av.AudioFrame] = []
        if self._resampler and (block is None or _format_of(block) != self._format):
            ready += self._resampler.resample(None)
            self._resampler = None
        if block is not None:
            if self._resampler is None:
                # FFmpeg's own mono is 3 dB above the mean, and silent for opposed channels.
                layout = "mono" if block.layout.nb_channels == 1 else "stereo"
                self._resampler = av.AudioResampler("fltp", layout, self._rate_hz)
                self._format = _format_of(block)
            block.pts = None
            ready += self._resampler.resample(block)
        pieces = [_downmix(np.asarray(frame.to_ndarray(), np.float32)) for frame in ready]
        return np.concatenate([np.empty(0, np.float32), *pieces])
