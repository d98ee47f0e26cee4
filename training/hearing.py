"""What the finished network and the teachers make of whole clips. Both are kept in the work folder."""

import zlib
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch

from audiotag.dsp.spectrum import frame
from audiotag.plugin import Feature
from audiotag_plugins.features.convnet import mel
from audiotag_plugins.features.convnet.musicnn import TAG_COUNT

from . import audio
from .audio import TRACK_WINDOWS, WINDOW_SAMPLES
from .audioset import Yamnet
from .corpus import Clip
from .examples import SILENT_RMS, rms, teacher_rms
from .teachers import Teacher

TEACHER_WINDOWS = 4


def windows(clip: Clip, work: Path, most: int) -> np.ndarray:
    """(n, WINDOW_SAMPLES), audible and evenly spread. A very short clip is repeated."""
    samples = audio.load(clip, work)
    samples = np.resize(samples, max(len(samples), WINDOW_SAMPLES)) / np.float32(audio.FULL_SCALE)
    every = frame(samples, frame_samples=WINDOW_SAMPLES, hop_samples=WINDOW_SAMPLES)
    audible = [window for window in every if rms(window) > SILENT_RMS] or every
    count = min(most, len(audible))
    return np.stack([audible[int((index + 0.5) * len(audible) / count)] for index in range(count)])


def remembered(file: Path, clips: list[Clip], compute: Callable[[Clip], np.ndarray]) -> np.ndarray:
    known = np.load(file) if file.exists() else {"names": [], "rows": []}
    rows = dict(zip(known["names"], known["rows"], strict=True))
    if new := {clip.name: compute(clip) for clip in clips if clip.name not in rows}:
        rows |= new
        np.savez(file, names=list(rows), rows=list(rows.values()))
    return np.stack([rows[clip.name] for clip in clips])


def network_means(feature: Feature, clips: list[Clip], work: Path) -> np.ndarray:
    """(n_clips, feature.size)."""
    return remembered(
        work / f"network-{feature.fingerprint()[:12]}.npz",
        clips,
        lambda clip: feature.extract(windows(clip, work, TRACK_WINDOWS).ravel()).mean(axis=0),
    )


def coded_means(feature: Feature, clips: list[Clip], work: Path) -> np.ndarray:
    """The same after lossy coding, by one of the codings for each clip."""

    def compute(clip: Clip) -> np.ndarray:
        coding = audio.CODINGS[zlib.crc32(clip.name.encode()) % len(audio.CODINGS)]
        sound = audio.through_encoder(windows(clip, work, TRACK_WINDOWS).ravel(), *coding)
        return feature.extract(sound).mean(axis=0)

    return remembered(work / f"coded-{feature.fingerprint()[:12]}.npz", clips, compute)


def teacher_logits(folder: Path, clips: list[Clip], work: Path) -> np.ndarray:
    """(n_clips, 150): the mean logits of MSD_musicnn, of MTT_musicnn, then of YAMNet."""
    teachers = [Teacher.load(folder / name) for name in ("MSD_musicnn", "MTT_musicnn")]
    yamnet = Yamnet.load(folder)

    def compute(clip: Clip) -> np.ndarray:
        sounds = [
            each * (teacher_rms(rms(each)) / rms(each)) for each in windows(clip, work, TEACHER_WINDOWS)
        ]
        batch = torch.from_numpy(np.stack([mel.MUSICNN_FRONT.patch(sound) for sound in sounds]))
        answers = [teacher(batch).numpy() for teacher in teachers]
        answers.append(np.stack([yamnet(mel.yamnet_spectrum(sound)) for sound in sounds]))
        return np.concatenate([answer[:, :TAG_COUNT].mean(axis=0) for answer in answers])

    return remembered(work / "teachers.npz", clips, compute)
