"""Stage 2: write shards of speech, noise and test tones, from which the network learns to abstain."""

import argparse
from itertools import groupby
from pathlib import Path

import numpy as np
from scipy import signal

from audiotag_plugins.features.convnet.mel import HOP_SAMPLES, RATE_HZ, mel_power

from . import audio
from .corpus import Clip, list_clips
from .examples import STORED_FRAMES, coded, excerpt, rms, to_bytes, tone_curve
from .label import SHARD_EXAMPLES, blank_shard

SAMPLES = (STORED_FRAMES + 1) * HOP_SAMPLES
TIME_S = np.arange(SAMPLES) / RATE_HZ
SHARES = {"speech": 0.7, "noise": 0.15, "tone": 0.15}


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


def speech(voice: list[Clip], work: Path, rng: np.random.Generator) -> np.ndarray:
    """Utterances from one folder in a row, at times in a room."""
    pieces = []
    while sum(map(len, pieces)) < 2 * SAMPLES:
        pause = np.zeros(int(rng.uniform(0, 0.4) * RATE_HZ))
        pieces += [audio.load(voice[rng.integers(len(voice))], work), pause]
    talk = excerpt(np.concatenate(pieces), SAMPLES, 2 ** (rng.uniform(-3, 3) / 12), rng)
    if rng.random() < 0.4:
        room = rng.normal(size=SAMPLES) * np.exp(-TIME_S / log_uniform(0.02, 0.15, rng))
        room[0] = np.linalg.norm(room) * rng.uniform(0.7, 4)
        talk = signal.fftconvolve(talk, room)[:SAMPLES]
    return talk


def make_shard(number: int, voices: list[list[Clip]], work: Path) -> np.ndarray:
    rng = np.random.default_rng(number)
    makers = {
        "speech": lambda rng: speech(voices[rng.integers(len(voices))], work, rng),
        "noise": noise,
        "tone": tone,
    }
    shard = blank_shard()
    for row, kind in enumerate(rng.choice(list(SHARES), SHARD_EXAMPLES, p=list(SHARES.values()))):
        sound, hiss = makers[kind](rng), noise(rng)
        sound = 0.1 * (sound / rms(sound) + hiss / rms(hiss) * log_uniform(1e-4, 0.25, rng))
        if rng.random() < 0.2:
            sound = coded(sound, rng)
        shard["clean"][row] = shard["coded"][row] = to_bytes(mel_power(sound) * tone_curve(4, rng))
    return shard


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--speech", type=Path, required=True, help="a subfolder for each source")
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--shards", type=int, nargs=2, required=True, metavar=("FIRST", "END"))
    args = parser.parse_args()
    voices = [list(clips) for _, clips in groupby(list_clips(args.speech), lambda c: c.source)]
    audio.write_shards(range(*args.shards), args.work, lambda n: make_shard(n, voices, args.work))


if __name__ == "__main__":
    main()
