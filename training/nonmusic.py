"""Speech, everyday sounds, noise and test tones, from which the network learns to abstain."""

from collections.abc import Iterator

import numpy as np
from scipy import signal

from audiotag_plugins.features.convnet.mel import RATE_HZ

from .pool import SHORTEST_SAMPLES as SAMPLES
from .pool import to_int16

TIME_S = np.arange(SAMPLES) / RATE_HZ
SHARES = {"recording": 0.7, "noise": 0.15, "tone": 0.15}


def log_uniform(low: float, high: float, rng: np.random.Generator) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def noise(rng: np.random.Generator) -> np.ndarray:
    """From brown to blue, at times swelling like surf or crackling like rain."""
    source = rng.normal(size=SAMPLES)
    if rng.random() < 0.2:
        source = source**3 * (0.05 + (rng.random(SAMPLES) < log_uniform(1e-3, 0.1, rng)))
    slope = np.maximum(np.fft.rfftfreq(SAMPLES, 1 / RATE_HZ), 15) ** rng.uniform(-1.1, 0.5)
    swell = rng.choice([0, 0.6]) * np.sin(2 * np.pi * (TIME_S * rng.uniform(0.1, 0.5) + rng.random()))
    return np.fft.irfft(np.fft.rfft(source) * slope, SAMPLES) * (1 + swell)


def tone(rng: np.random.Generator) -> np.ndarray:
    """A steady, sweeping or beeping sine, square or saw; at times two at once."""
    start_hz = log_uniform(30, 7000, rng)
    octaves = rng.uniform(-1, 1) * log_uniform(0.1, 7, rng) * (rng.random() < 0.35)
    hertz = np.minimum(start_hz * 2 ** (octaves * TIME_S / TIME_S[-1]), 7900)
    phase = 2 * np.pi * np.cumsum(hertz) / RATE_HZ
    wave = [np.sin, np.sin, np.sin, signal.square, signal.sawtooth][rng.integers(5)](phase)
    if rng.random() < 0.2:
        wave = wave + np.sin(phase * rng.uniform(1, 2.5))
    if rng.random() < 0.2:
        wave = wave * ((TIME_S * rng.uniform(0.7, 4) + rng.random()) % 1 < log_uniform(0.02, 0.8, rng))
    return wave


def recording(source: list[np.ndarray], rng: np.random.Generator) -> np.ndarray:
    """Utterances or sounds from one source in a row, at times in a room."""
    pieces = []
    while sum(map(len, pieces)) < 2 * SAMPLES:
        piece = source[rng.integers(len(source))]
        start = rng.integers(max(1, len(piece) - SAMPLES))
        pieces += [piece[start : start + SAMPLES], np.zeros(int(rng.uniform(0, 0.4) * RATE_HZ))]
    talk = np.concatenate(pieces)[rng.integers(SAMPLES) :][:SAMPLES]
    if rng.random() < 0.4:
        room = rng.normal(size=SAMPLES) * np.exp(-TIME_S / log_uniform(0.02, 0.15, rng))
        room[0] = np.linalg.norm(room) * rng.uniform(0.7, 4)
        talk = signal.fftconvolve(talk, room)[:SAMPLES]
    return talk


def sounds(sources: list[list[np.ndarray]], count: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """int16. `sources` are equally likely groups of recordings."""
    makers = {
        "recording": lambda rng: recording(sources[rng.integers(len(sources))], rng),
        "noise": noise,
        "tone": tone,
    }
    for kind in rng.choice(list(SHARES), count, p=list(SHARES.values())):
        sound, hiss = (each / (each.std() + 1e-9) for each in (makers[kind](rng), noise(rng)))
        yield to_int16(0.05 * (sound + hiss * log_uniform(1e-4, 0.25, rng)))
