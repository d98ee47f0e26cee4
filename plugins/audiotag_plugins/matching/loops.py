"""Find what repeats exactly in a query, and average its repeats.

A sampler plays the same waveform each time, so the repeats add up in phase while voices and
other instruments cancel. Matching the average finds loops that are too quiet to match in the mix.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from audiotag.dsp.spectrum import hann
from audiotag.plugin import FloatArray
from audiotag_plugins.matching.peaks import RATE_HZ

SHORTEST_S, LONGEST_S = 0.75, 12.0
BAND_HZ = (120.0, 4500.0)
WHITENING_BAND_HZ = 5.0
WEAKEST_CORRELATION = 0.015
JITTER_SAMPLES = 88  # sequencers place a repeat up to 8 ms off the grid
FRAME_SAMPLES = 1024
LEAST_LIKENESS = 0.3  # of the likeness of the best repeat
LEAST_PRESENCE = 0.5  # of the loop's own level


@dataclass(frozen=True)
class Loop:
    """One period of audio that is heard again at each of `starts_s` in the query."""

    audio: FloatArray
    period_s: float
    starts_s: NDArray[np.float64]


def find_loops(query: FloatArray, span_s: tuple[float, float], count: int) -> list[Loop]:
    """Mono audio at RATE_HZ -> up to `count` averaged loops of that section, the clearest first."""
    first, last = (round(edge_s * RATE_HZ) for edge_s in span_s)
    audio = np.asarray(query[first:last], np.float32)
    if len(audio) < 3 * SHORTEST_S * RATE_HZ:
        return []
    white, correlation = _whiten(audio)
    loops = []
    for period in _periods(correlation, len(audio), count):
        starts = _align(white, period)
        loops.append(Loop(_average(audio, starts, period), period / RATE_HZ, (starts + first) / RATE_HZ))
    return loops


def heard_again(
    query: FloatArray, loop: Loop, start_s: float, time_s: FloatArray, hz: FloatArray
) -> list[float]:
    """Where the query plays the part of the loop that begins at `start_s`, the clearest first.

    The part is known by the phase and level of the loop at some moments and frequencies. Times in the
    loop may run on into later periods.
    """
    around = np.arange(FRAME_SAMPLES) - FRAME_SAMPLES // 2
    tones = hann(FRAME_SAMPLES) * np.exp(-2j * np.pi * hz[:, None] * around / RATE_HZ)
    turn, within_s = np.divmod(time_s.astype(np.float64), loop.period_s)
    centre = np.rint(within_s * RATE_HZ).astype(np.intp)
    expected = (loop.audio.take(centre[:, None] + around, mode="wrap") * tones).sum(axis=1)

    # Periods that were left out of the average, as the first and last often are, lie on its grid.
    numbers = np.rint((loop.starts_s - loop.starts_s[0]) / loop.period_s)
    tried = np.arange(-2, numbers[-1] + 3)

    def period_start_s(number: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.asarray(
            np.interp(number, numbers, loop.starts_s - numbers * loop.period_s) + number * loop.period_s
        )

    exact = period_start_s(tried[:, None] + (turn - start_s // loop.period_s)) * RATE_HZ + centre
    whole = np.rint(exact).astype(np.intp)
    heard = (query.take(whole[..., None] + around, mode="clip") * tones).sum(axis=2)
    heard *= np.exp(2j * np.pi * hz * (exact - whole) / RATE_HZ)
    presence = np.median((heard * expected.conj()).real / (np.abs(expected) ** 2 + 1e-30), axis=1)
    starts_s = period_start_s(tried) + start_s % loop.period_s
    return [float(starts_s[i]) for i in np.argsort(-presence) if presence[i] > LEAST_PRESENCE]


def _fft_size(samples: int) -> int:
    """The next size of the form 2**k times 4, 5 or 6."""
    unit = 1 << max(samples.bit_length() - 3, 0)
    return next(unit * factor for factor in (4, 5, 6, 8) if unit * factor >= samples)


def _whiten(audio: FloatArray) -> tuple[FloatArray, FloatArray]:
    """The audio with a pink spectrum, and the envelope of its autocorrelation (1 at lag 0)."""
    longest = min(round(LONGEST_S * RATE_HZ), len(audio) // 2)
    size = _fft_size(len(audio) + longest)
    spectrum = np.fft.rfft(audio, size, norm="ortho")
    hz = np.fft.rfftfreq(size, 1 / RATE_HZ)
    power = np.abs(spectrum) ** 2
    width = max(round(WHITENING_BAND_HZ / hz[1]), 1)
    bands = power[: len(power) // width * width].reshape(-1, width).mean(axis=1)
    centres_hz = (np.arange(len(bands)) + 0.5) * width * hz[1]
    gain = 1 / ((bands + 1e-5 * bands.mean() + 1e-30) * np.sqrt(centres_hz))
    gain *= (centres_hz > BAND_HZ[0]) & (centres_hz < BAND_HZ[1])
    gain = np.interp(hz, centres_hz, gain / gain.max()).astype(np.float32)
    envelope = np.abs(np.fft.ifft((power * gain).astype(np.complex64), size)[:longest])
    white = np.fft.irfft(spectrum * np.sqrt(gain), size, norm="ortho")[: len(audio)]
    return white, envelope / max(envelope[0], np.float32(1e-30))


def _periods(correlation: FloatArray, n_samples: int, count: int) -> list[float]:
    """Pick up to `count` periods, in samples, that are not multiples of each other."""
    step = 64
    rows = correlation[: len(correlation) // step * step].reshape(-1, step)
    lag = rows.argmax(axis=1) + step * np.arange(len(rows))
    height = rows.max(axis=1) - np.sort(rows, axis=1)[:, step // 2]  # held notes correlate at every lag
    usable = (lag >= SHORTEST_S * RATE_HZ) & (lag < len(correlation) - 1)
    usable &= height > WEAKEST_CORRELATION
    lag, height = lag[usable], height[usable] / (1 - lag[usable] / n_samples)
    merit = height * (lag / RATE_HZ) ** -0.1
    periods: list[float] = []
    while len(periods) < count and merit.max(initial=0) > 0:
        best = lag[merit.argmax()]
        # Whatever repeats, repeats after two periods too; take the shortest that is nearly as clear.
        divides = np.abs(best - lag * np.rint(best / lag)) <= 6
        best = lag[divides & (merit >= 0.75 * merit.max())].min()
        before, at, after = correlation[best - 1 : best + 2]
        period = int(best) + float(np.clip(0.5 * (after - before) / (2 * at - before - after + 1e-9), -1, 1))
        periods.append(period)
        # Other lags on the same grid of beats mostly tell the same story.
        on_grid = np.any([_is_multiple(lag, period / parts) for parts in (12, 16, 20, 28)], axis=0)
        merit = np.where(on_grid, 0.2 * merit, merit)
        merit[_is_multiple(lag, period, 0.1 * RATE_HZ)] = 0
    return periods


def _is_multiple(lag: NDArray[np.intp], unit: float, slack: float = 6) -> NDArray[np.bool_]:
    return np.asarray(np.abs(lag - unit * np.rint(lag / unit)) <= slack)


def _pieces(audio: FloatArray, starts: NDArray[np.intp], size: int) -> FloatArray:
    """(n_starts, size) cuts; what lies outside the audio is zero."""
    margin = size + FRAME_SAMPLES + JITTER_SAMPLES
    return sliding_window_view(np.pad(audio, margin), size)[starts + margin]


def _align(white: FloatArray, period: float) -> NDArray[np.float64]:
    """The exact start, in samples, of each period that holds the loop."""
    length = round(period)
    grid = np.rint(np.arange(0, len(white) - length / 2, period)).astype(np.intp)
    size = _fft_size(length + JITTER_SAMPLES)
    spectra = np.fft.rfft(_pieces(white, grid, length), size, norm="ortho")
    spectra /= np.linalg.norm(spectra, axis=1, keepdims=True) + np.float32(1e-20)

    def best_lags(products: NDArray[np.complexfloating[Any, Any]]) -> tuple[FloatArray, FloatArray]:
        whole = np.fft.irfft(products, size)
        near = np.concatenate([whole[:, -JITTER_SAMPLES:], whole[:, : JITTER_SAMPLES + 1]], axis=1)
        best = near[:, 1:-1].argmax(axis=1) + 1
        before, at, after = (near[np.arange(len(near)), best + step] for step in (-1, 0, 1))
        exact = np.clip(0.5 * (after - before) / (2 * at - before - after + 1e-20), -1, 1)
        return (best - JITTER_SAMPLES + exact).astype(np.float32), at

    seed = int(best_lags(spectra[1:] * spectra[:-1].conj())[1].argmax())
    lag, _ = best_lags(spectra * spectra[seed].conj())
    aligned = spectra * _advance(lag, size)
    lag, likeness = best_lags(spectra * (aligned.sum(axis=0) - aligned).conj())
    holds = likeness >= min(LEAST_LIKENESS * likeness.max(), np.sort(likeness)[-2])
    return np.asarray((grid + lag.astype(np.float64))[holds])


def _advance(samples: FloatArray, size: int) -> NDArray[np.complex64]:
    """(n, size // 2 + 1) factors that move each spectrum's signal earlier by `samples`."""
    phase = samples[:, None] * np.linspace(0, np.pi, size // 2 + 1, dtype=np.float32)
    return np.asarray(np.cos(phase) + 1j * np.sin(phase))


def _average(audio: FloatArray, starts: NDArray[np.float64], period: float) -> FloatArray:
    """Average the repeats, trusting each where it strays least from the others."""
    whole = np.rint(starts).astype(np.intp)
    hop = FRAME_SAMPLES // 2
    n_frames = round(period) // hop + 2
    taper = np.sin(np.pi * np.arange(FRAME_SAMPLES) / FRAME_SAMPLES).astype(np.float32)
    pieces = _pieces(audio, whole - hop, (n_frames + 1) * hop)
    frames = sliding_window_view(pieces, FRAME_SAMPLES, axis=1)[:, ::hop] * taper
    spectra = np.fft.rfft(frames, norm="ortho")  # (n_repeats, n_frames, n_bins)
    spectra *= _advance((starts - whole).astype(np.float32), FRAME_SAMPLES)[:, None]
    centre = whole[:, None] + hop * np.arange(n_frames)
    heard = ((centre >= 0) & (centre < len(audio)))[..., None] + np.float32(1e-9)

    mean = np.zeros_like(spectra[0])
    for _ in range(2):
        stray = np.abs(spectra - mean) ** 2
        stray[..., 1:-1] += stray[..., 2:] + stray[..., :-2]
        weight = heard / (stray + 0.02 * stray.mean(axis=0) + np.float32(1e-12))
        mean = (weight * spectra).sum(axis=0) / weight.sum(axis=0)
    halves = np.fft.irfft(mean, norm="ortho") * taper
    loop = (halves[:-1, hop:] + halves[1:, :hop]).ravel()[: round(period)]
    return np.asarray(loop, np.float32)
