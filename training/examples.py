"""Make one training example: a few seconds of altered music, as teachers and student hear it.

Changes to the music itself (pitch, tempo, tone, a second track) reach the teachers too, who judge
it afresh. Damage (a poor codec) reaches only the student, who must learn to ignore it.
"""

from typing import NamedTuple

import numpy as np
import soxr

from audiotag_plugins.features.convnet.mel import (
    BANDS,
    BINS,
    HOP_SAMPLES,
    PATCH_FRAMES,
    RATE_HZ,
    YAMNET_HOP_SAMPLES,
    YAMNET_PATCH_FRAMES,
    bank,
    compress,
    mel_power,
    yamnet_spectrum,
)

from .audio import CODINGS, FULL_SCALE, through_encoder

MARGIN_FRAMES = 14  # on each side of the teachers' patch, so that the student's can shift
STORED_FRAMES = PATCH_FRAMES + 2 * MARGIN_FRAMES
STEP_DB = 0.4  # stored spectra are bytes, with 255 at the loudest cell
TYPICAL_RMS = 0.14
SILENT_RMS = 1e-3


class Example(NamedTuple):
    patch: np.ndarray
    """For musicnn's networks."""
    spectrum: np.ndarray
    """The same seconds, for YAMNet."""
    clean: np.ndarray
    coded: np.ndarray
    """The student's bytes. They differ from the clean ones only at times."""


def excerpt(track: np.ndarray, samples: int, speed: float, rng: np.random.Generator) -> np.ndarray:
    """A random stretch, played faster or slower like a tape."""
    needed = int(samples * speed) + 16
    start = rng.integers(max(1, len(track) - needed))
    piece = np.resize(track[start : start + needed], needed).astype(np.float32) / FULL_SCALE
    if speed != 1:
        piece = soxr.resample(piece, RATE_HZ * speed, RATE_HZ, quality="MQ")
    return piece[:samples]


def rms(audio: np.ndarray) -> float:
    return float(np.sqrt(np.mean(np.square(audio)))) + 1e-9


def teacher_rms(level: float) -> float:
    """The teachers' answers depend on level, which the student cannot hear: narrow its range."""
    return TYPICAL_RMS**0.65 * level**0.35


def tone_curve(spread_db: float, rng: np.random.Generator) -> np.ndarray:
    """(BANDS,) smooth random power gains."""
    knots_db = rng.normal(0, spread_db, 6)
    return 10 ** (np.interp(np.linspace(0, 5, BANDS), range(6), knots_db) / 10).astype(np.float32)


def stretch(spectrum: np.ndarray, frames: int = STORED_FRAMES) -> np.ndarray:
    """Pick so many frames evenly, which changes the tempo and keeps the pitch."""
    return spectrum[np.linspace(0, len(spectrum) - 1, frames).round().astype(int)]


def for_yamnet(audio: np.ndarray, gains: np.ndarray) -> np.ndarray:
    """Its spectrum, with the tempo, tone and margins of the other teachers' patch."""
    margin = MARGIN_FRAMES * HOP_SAMPLES // YAMNET_HOP_SAMPLES
    by_bin = np.interp(range(BINS), bank(RATE_HZ).argmax(axis=0), np.sqrt(gains))
    return stretch(yamnet_spectrum(audio), YAMNET_PATCH_FRAMES + 2 * margin)[margin:-margin] * by_bin


def to_bytes(power: np.ndarray) -> np.ndarray:
    below_peak_db = 10 * np.log10(power / (power.max() + 1e-20) + 1e-12)
    return np.clip(255 + below_peak_db / STEP_DB, 0, 255).round().astype(np.uint8)


def coded(audio: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return through_encoder(audio, *CODINGS[rng.integers(len(CODINGS))])


def make_example(
    track: np.ndarray, other: np.ndarray, rng: np.random.Generator, *, altered: bool
) -> Example | None:
    """None on silence."""

    def sometimes(share: float) -> bool:
        return altered and rng.random() < share

    frames = round(STORED_FRAMES * (rng.uniform(0.85, 1.2) if sometimes(0.3) else 1))
    samples = (frames + 1) * HOP_SAMPLES
    speed = 2 ** (rng.uniform(-3.5, 3.5) / 12) if sometimes(0.75) else 1
    audio = excerpt(track, samples, speed, rng)
    level = rms(audio)
    if level < SILENT_RMS:
        return None
    if sometimes(0.3):
        backing = excerpt(other, samples, 2 ** (rng.uniform(-2, 2) / 12), rng)
        audio = audio + backing * (level / max(rms(backing), SILENT_RMS) * rng.uniform(0.25, 1))
    audio = audio * (teacher_rms(level) / rms(audio))
    gains = tone_curve(4, rng) if sometimes(0.5) else np.ones(BANDS)
    clean = stretch(mel_power(audio)) * gains
    damaged = clean
    if sometimes(0.45):
        damaged = stretch(mel_power(coded(audio, rng))) * gains
    patch = compress(clean[MARGIN_FRAMES:-MARGIN_FRAMES])
    return Example(patch, for_yamnet(audio, gains), to_bytes(clean), to_bytes(damaged))
