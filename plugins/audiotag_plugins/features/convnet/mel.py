"""The networks' input: patches of a 96-band mel spectrogram.

Ours, musicnn and MTG's take it at 16 kHz through `compress`; Choi's at 12 kHz through `below_peak_db`.
"""

from functools import cache

import numpy as np

from audiotag.dsp.filterbanks import slaney_bank
from audiotag.dsp.spectrum import hann, spectrogram, to_db
from audiotag.plugin import FloatArray

RATE_HZ, CHOI_RATE_HZ = 16_000, 12_000
FRAME_SAMPLES, HOP_SAMPLES = 512, 256
BANDS = 96
PATCH_FRAMES, CHOI_PATCH_FRAMES = 187, 1360
COMPRESSION = 10_000
CHOI_FLOOR_DB = -80.0
WINDOW = hann(FRAME_SAMPLES)


@cache
def _bank(rate_hz: int) -> FloatArray:
    return slaney_bank(rate_hz=rate_hz, fft_samples=FRAME_SAMPLES, n_bands=BANDS)


def mel_power(audio: FloatArray, rate_hz: int = RATE_HZ) -> FloatArray:
    """(n_samples,) -> (n_frames, BANDS), with no padding."""
    return spectrogram(
        audio,
        frame_samples=FRAME_SAMPLES,
        hop_samples=HOP_SAMPLES,
        window=WINDOW,
        power=2,
        bank=_bank(rate_hz),
    )


def compress(power: FloatArray) -> FloatArray:
    return np.log10(1 + COMPRESSION * power)


def below_peak_db(power: FloatArray) -> FloatArray:
    return to_db(power / (power.max() or 1), floor_db=CHOI_FLOOR_DB)
