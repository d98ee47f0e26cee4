"""All the sound that the network learns from, end to end in one array."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

FULL_SCALE = 16_384  # leaves room for decoders' overshoot
SHORTEST_SAMPLES = 72_000  # enough for the fastest excerpt
SAMPLES_FILE, TRACKS_FILE = "pool.int16", "pool.npy"
MUSIC, VALIDATION, NOT_MUSIC = range(3)
TRACK = np.dtype([("start", np.int64), ("length", np.int64), ("role", np.int8), ("chance", np.float64)])


@dataclass(frozen=True)
class Pool:
    samples: np.ndarray
    """(n_samples,) int16"""
    tracks: np.ndarray
    """(n_tracks,) TRACK"""

    @classmethod
    def open(cls, work: Path) -> "Pool":
        return cls(np.memmap(work / SAMPLES_FILE, np.int16, "c"), np.load(work / TRACKS_FILE))

    def draw(self, role: int, count: int, rng: np.random.Generator) -> np.ndarray:
        """Numbers of tracks."""
        chances = self.tracks["chance"] * (self.tracks["role"] == role)
        return rng.choice(len(chances), count, p=chances / chances.sum())


def write_pool(sounds: Iterable[tuple[np.ndarray, int, float]], work: Path) -> None:
    """Each sound is int16 samples, a role, and how often to draw it. A short one is repeated."""
    (work / TRACKS_FILE).unlink(missing_ok=True)
    tracks, start = [], 0
    with (work / SAMPLES_FILE).open("wb") as file:
        for samples, role, chance in sounds:
            length = max(len(samples), SHORTEST_SAMPLES)
            np.resize(samples, length).tofile(file)
            tracks.append((start, length, role, chance))
            start += length
    np.save(work / TRACKS_FILE, np.array(tracks, TRACK))


def to_int16(audio: np.ndarray) -> np.ndarray:
    return np.clip(audio * FULL_SCALE, -32_768, 32_767).astype(np.int16)
