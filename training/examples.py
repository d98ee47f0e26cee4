"""Make a batch of examples: a few seconds of altered music, as teachers and student hear it.

Changes to the music itself (pitch, tempo, tone, a room, a second track) reach the teachers too, who
judge it afresh. Damage reaches only the student, who must learn to ignore it.
"""

from dataclasses import dataclass

import numpy as np
import torch
from scipy.fft import next_fast_len
from torch import Tensor

from audiotag_plugins.features.convnet import mel
from audiotag_plugins.features.convnet.mel import FRAME_SAMPLES, HOP_SAMPLES, PATCH_FRAMES, RATE_HZ

from .damage import sometimes, through_codec, tone_curve, uniform, worn
from .pool import FULL_SCALE, MUSIC, NOT_MUSIC, VALIDATION, Pool

EXCERPT_SAMPLES = 57_600  # a patch at the longest hop
HOPS = (218, 306)
SEMITONES = 3.5
GROUPS = 4  # the examples of a group share a speed and a hop, and so their transforms
NOT_MUSIC_SHARE = 1 / 16
TYPICAL_RMS = 0.14
SILENT_RMS = 1e-3


@dataclass(frozen=True)
class Batch:
    """Rows 2n and 2n + 1 come from one track."""

    judged: Tensor
    """(examples, PATCH_FRAMES, BANDS) log-mel, for the teachers."""
    heard: Tensor
    """The same as mel power, damaged, for the student."""
    music: Tensor
    audible: Tensor
    tracks: Tensor


def rms(audio: Tensor) -> Tensor:
    return audio.square().mean(1, keepdim=True).sqrt() + 1e-9


def for_teachers(audio: Tensor, level: Tensor) -> Tensor:
    """The teachers' answers depend on level, which the student cannot hear: narrow its range."""
    return audio * (TYPICAL_RMS**0.65 * level**0.35 / rms(audio))


def compress(power: Tensor) -> Tensor:
    return torch.log10(1 + mel.COMPRESSION * power)


class Examples:
    def __init__(self, pool: Pool, device: torch.device) -> None:
        self._pool, self._device = pool, device
        self._samples, self._window, self._bank = (
            torch.from_numpy(array).to(device) for array in (pool.samples, mel.WINDOW, mel.bank(RATE_HZ))
        )

    def validation(self, count: int) -> Batch:
        """Unaltered music by the artists who are held out."""
        rng = np.random.default_rng(0)
        tracks = self._pool.draw(VALIDATION, count, rng)
        audio = self._excerpts(tracks, 1, rng)
        power = self._mel_power(for_teachers(audio, rms(audio)), HOP_SAMPLES)
        audible = rms(audio)[:, 0] > SILENT_RMS
        return Batch(compress(power), power, audible, audible, self._tensor(tracks))

    def training(self, count: int, rng: np.random.Generator) -> Batch:
        groups = [self._group(count // GROUPS, rng) for _ in range(GROUPS)]
        clean, coded, audible, tracks = map(torch.cat, zip(*groups, strict=True))
        gains = tone_curve(4, clean) ** sometimes(0.5, clean)
        music = self._tensor(self._pool.tracks["role"] == MUSIC)[tracks]
        return Batch(compress(clean * gains), worn(coded * gains), music & audible, audible, tracks)

    def _group(self, count: int, rng: np.random.Generator) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        others = rng.binomial(count // 2, NOT_MUSIC_SHARE)
        tracks = [self._pool.draw(MUSIC, count // 2 - others, rng), self._pool.draw(NOT_MUSIC, others, rng)]
        is_music = self._tensor(np.arange(count) < count - 2 * others)[:, None]
        tracks = np.concatenate(tracks).repeat(2)
        audio = self._excerpts(tracks, 2 ** (rng.triangular(-SEMITONES, 0, SEMITONES) / 12), rng)
        level = rms(audio)
        backing = self._excerpts(self._pool.draw(MUSIC, count, rng), 2 ** rng.uniform(-0.2, 0.2), rng)
        share = uniform(0.15, 1, audio) * (sometimes(0.35, audio) & is_music)
        audio = audio + backing * (level / rms(backing).clamp(SILENT_RMS) * share)
        audio = for_teachers(self._in_rooms(audio), level)
        hop = int(rng.integers(*HOPS)) if rng.random() < 0.35 else HOP_SAMPLES  # the tempo, but not the pitch
        clean = self._mel_power(audio, hop)
        coded = clean.clone()
        coded[::2] = self._mel_power(through_codec(audio[::2], rng), hop)
        return clean, coded, level[:, 0] > SILENT_RMS, self._tensor(tracks)

    def _excerpts(self, tracks: np.ndarray, speed: float, rng: np.random.Generator) -> Tensor:
        """(n, EXCERPT_SAMPLES) from random places, played faster or slower like a tape."""
        needed = 128 * next_fast_len(round(EXCERPT_SAMPLES * speed / 128))
        chosen = self._pool.tracks[tracks]
        starts = self._tensor(chosen["start"] + rng.integers(chosen["length"] - needed + 1))
        audio = self._samples[starts[:, None] + torch.arange(needed, device=self._device)] / FULL_SCALE
        return torch.fft.irfft(torch.fft.rfft(audio, norm="forward"), EXCERPT_SAMPLES, norm="forward")

    def _in_rooms(self, audio: Tensor) -> Tensor:
        time_s = torch.arange(EXCERPT_SAMPLES, device=self._device) / RATE_HZ
        tail = torch.randn_like(audio) * (-time_s / uniform(0.03, 0.3, audio)).exp()
        tail = tail / tail.norm(dim=1, keepdim=True) * uniform(0.2, 1, audio) * sometimes(0.12, audio)
        return audio + torch.fft.irfft(torch.fft.rfft(audio) * torch.fft.rfft(tail))

    def _mel_power(self, audio: Tensor, hop: int) -> Tensor:
        frames = audio.unfold(1, FRAME_SAMPLES, hop)[:, :PATCH_FRAMES] * self._window
        return torch.fft.rfft(frames).abs().square() @ self._bank

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self._device, non_blocking=True)
