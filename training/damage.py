"""What must not change the answer: lossy coding, hiss, a slight tone curve, lost treble."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from audiotag_plugins.features.convnet.mel import BANDS

CODEC_FRAMES = (256, 512, 1024)
CODEC_BANDS = 20
CODEC_SNR_DB = (3, 22)


def uniform(low: float, high: float, like: Tensor) -> Tensor:
    """One number for each example, shaped to multiply it."""
    return like.new_empty(len(like), *[1] * (like.ndim - 1)).uniform_(low, high)


def sometimes(share: float, like: Tensor) -> Tensor:
    return uniform(0, 1, like) < share


def tone_curve(spread_db: float, power: Tensor) -> Tensor:
    """(examples, 1, BANDS) smooth random power gains."""
    knots_db = power.new_empty(len(power), 1, 6).normal_(0, spread_db)
    return 10 ** (functional.interpolate(knots_db, BANDS, mode="linear", align_corners=True) / 10)


def through_codec(audio: Tensor, rng: np.random.Generator) -> Tensor:
    """Round a short-time spectrum, as lossy codecs do, with steps that follow each band's level.

    Weak cells become holes, as in MP3, or are refilled with noise up to the band's energy, as in Opus.
    """
    size = int(rng.choice(CODEC_FRAMES))
    window = torch.hann_window(size, device=audio.device).sqrt()
    cells = torch.view_as_real(torch.stft(audio, size, size // 2, window=window, return_complex=True).mT)
    band = (torch.linspace(0, 0.999, size // 2 + 1, device=audio.device).sqrt() * CODEC_BANDS).long()
    same_band = (band[:, None] == band).float()

    def level(values: Tensor) -> Tensor:
        return (values.square().mean(3) @ (same_band / same_band.sum(0)) + 1e-14).sqrt()[..., None]

    own, following = level(cells), uniform(0.6, 1, cells)
    steps = own**following * own.mean(2, keepdim=True) ** (1 - following)
    steps = steps * 12**0.5 * 10 ** (-uniform(*CODEC_SNR_DB, cells) / 20)
    rounded = (cells / steps).round() * steps
    filled = rounded + (rounded == 0) * torch.randn_like(cells) * steps * uniform(0.02, 0.25, cells)
    cells = torch.where(sometimes(0.5, cells), filled * (own / level(filled)), rounded)
    spectrum = torch.view_as_complex(cells.contiguous()).mT
    return torch.istft(spectrum, size, size // 2, window=window, length=audio.shape[1])


def worn(power: Tensor) -> Tensor:
    """(examples, frames, BANDS) mel power."""
    power = power * tone_curve(1, power)
    hiss = torch.empty_like(power).exponential_() * tone_curve(4, power) * power.mean((1, 2), keepdim=True)
    power = power + hiss * 10 ** uniform(-5.5, -3.5, power) * sometimes(0.05, power)
    edge = BANDS - 12 * uniform(0, 1, power) ** 2  # from a resampler's roll-off down to 11 kHz audio
    lost = (torch.arange(BANDS, device=power.device) - edge + 1) * uniform(0.2, 2, power)
    return power * 10 ** -(lost.clamp(0, 6) * sometimes(0.15, power))
