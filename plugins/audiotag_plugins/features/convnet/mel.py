"""The networks' input: patches of a 96-band mel spectrogram.

Ours, musicnn and MTG's take it at 16 kHz through `compress`; Choi's at 12 kHz through `below_peak_db`.
YAMNet holds a mel bank of its own, and takes `yamnet_spectrum`.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from audiotag.dsp.filterbanks import slaney_bank
from audiotag.dsp.spectrum import hann, spectrogram, to_db
from audiotag.plugin import FloatArray

RATE_HZ, CHOI_RATE_HZ = 16_000, 12_000
FRAME_SAMPLES, HOP_SAMPLES = 512, 256
BANDS, BINS = 96, FRAME_SAMPLES // 2 + 1
PATCH_FRAMES, CHOI_PATCH_FRAMES, YAMNET_PATCH_FRAMES = 187, 1360, 298
YAMNET_FRAME_SAMPLES, YAMNET_HOP_SAMPLES = 400, 160
COMPRESSION = 10_000
LOG_10 = math.log(10)
CHOI_FLOOR_DB = -80.0
WINDOW = hann(FRAME_SAMPLES)
YAMNET_WINDOW = np.pad(hann(YAMNET_FRAME_SAMPLES), (0, FRAME_SAMPLES - YAMNET_FRAME_SAMPLES))


@cache
def bank(rate_hz: int) -> FloatArray:
    return slaney_bank(rate_hz=rate_hz, fft_samples=FRAME_SAMPLES, n_bands=BANDS)


def mel_power(audio: FloatArray, rate_hz: int = RATE_HZ) -> FloatArray:
    """(n_samples,) -> (n_frames, BANDS), with no padding."""
    return spectrogram(
        audio,
        frame_samples=FRAME_SAMPLES,
        hop_samples=HOP_SAMPLES,
        window=WINDOW,
        power=2,
        bank=bank(rate_hz),
    )


def compress(power: FloatArray) -> FloatArray:
    return np.log(1 + COMPRESSION * power) / LOG_10  # without AVX-512, log10 takes three times as long


def below_peak_db(power: FloatArray) -> FloatArray:
    return to_db(power / (power.max() or 1), floor_db=CHOI_FLOOR_DB)


def yamnet_spectrum(audio: FloatArray) -> FloatArray:
    """(n_samples,) at 16 kHz -> (n_frames, BINS) of magnitudes."""
    return spectrogram(
        audio, frame_samples=FRAME_SAMPLES, hop_samples=YAMNET_HOP_SAMPLES, window=YAMNET_WINDOW
    )


@dataclass(frozen=True)
class FrontEnd:
    """How a network wants its audio."""

    patch: Callable[[FloatArray], FloatArray]
    """(n_samples,) -> (n_frames, bands)."""
    rate_hz: int = RATE_HZ
    hop_samples: int = HOP_SAMPLES
    bands: int = BANDS


MUSICNN_FRONT = FrontEnd(lambda audio: compress(mel_power(audio)))
CHOI_FRONT = FrontEnd(lambda audio: below_peak_db(mel_power(audio, CHOI_RATE_HZ)), rate_hz=CHOI_RATE_HZ)
YAMNET_FRONT = FrontEnd(yamnet_spectrum, hop_samples=YAMNET_HOP_SAMPLES, bands=BINS)
