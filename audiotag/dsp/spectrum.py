"""Framing, windows and short-time spectra. Frames start at sample 0 and nothing is padded."""

from collections.abc import Iterator
from typing import Literal

import numpy as np

from audiotag.plugin import FloatArray

BLOCK_SAMPLES = 1 << 16
"""Frames are transformed this many samples at a time, so that the work stays in the processor's cache."""
TILE_BANDS = 32


def frame(signal: FloatArray, *, frame_samples: int, hop_samples: int) -> FloatArray:
    """(n_samples,) -> (n_frames, frame_samples), a read-only view. An incomplete last frame is dropped."""
    if len(signal) < frame_samples:
        return np.empty((0, frame_samples), signal.dtype)
    return np.lib.stride_tricks.sliding_window_view(signal, frame_samples)[::hop_samples]


def hann(n_samples: int, *, periodic: bool = True) -> FloatArray:
    """The Hann window: periodic as in librosa, or else symmetric as in Essentia."""
    return np.hanning(n_samples + periodic)[:n_samples].astype(np.float32)


def hamming(n_samples: int) -> FloatArray:
    """The symmetric Hamming window, as in HTK."""
    return np.hamming(n_samples).astype(np.float32)


def spectrogram(
    audio: FloatArray,
    *,
    frame_samples: int,
    hop_samples: int,
    window: FloatArray | None = None,
    power: Literal[1, 2] = 1,
    bank: FloatArray | None = None,
) -> FloatArray:
    """(n_samples,) -> (n_frames, n_bins) of |FFT| ** power, where n_bins is frame_samples // 2 + 1.

    With a `bank` of shape (n_bins, n_bands), the result is projected on it: (n_frames, n_bands).
    """
    frames = frame(np.asarray(audio, np.float32), frame_samples=frame_samples, hop_samples=hop_samples)
    n_columns = frame_samples // 2 + 1 if bank is None else bank.shape[1]
    result = np.empty((len(frames), n_columns), np.float32)
    gain = float(frame_samples**power)
    tiles = [] if bank is None else list(_tiles(bank, gain))
    step = max(BLOCK_SAMPLES // frame_samples, 1)
    for start in range(0, len(frames), step):
        block = frames[start : start + step]
        # NumPy stays in single precision, at several times the speed, only if it has to scale the result.
        spectra = np.abs(np.fft.rfft(block if window is None else block * window, norm="forward"))
        if power == 2:
            spectra *= spectra
        rows = result[start : start + step]
        if bank is None:
            np.multiply(spectra, gain, out=rows)
        for bins, bands, weights in tiles:
            np.matmul(spectra[:, bins], weights, out=rows[:, bands])
    return result


def _tiles(bank: FloatArray, gain: float) -> Iterator[tuple[slice, slice, FloatArray]]:
    """Groups of bands, each with the bins that feed it and their weights. Most of a mel bank is zeros."""
    for first in range(0, bank.shape[1], TILE_BANDS):
        bands = slice(first, first + TILE_BANDS)
        used = np.flatnonzero(bank[:, bands].any(axis=1))
        bins = slice(used[0], used[-1] + 1) if len(used) else slice(0)
        yield bins, bands, np.multiply(bank[bins, bands], gain, dtype=np.float32)


def to_db(power: FloatArray, *, floor_db: float = -100.0) -> FloatArray:
    """Power as decibels, no lower than `floor_db`."""
    decibels: FloatArray = 10 * np.log10(np.maximum(power, 10 ** (floor_db / 10)))
    return decibels
