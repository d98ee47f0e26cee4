"""Decoded clips, kept on disk so that the later stages can jump around in them."""

import io
from collections.abc import Callable
from pathlib import Path

import av
import numpy as np

from audiotag.audio import decode
from audiotag.files import replacing
from audiotag_plugins.features.convnet.mel import HOP_SAMPLES, PATCH_FRAMES, RATE_HZ

from .corpus import Clip

LONGEST_S = 150
WINDOW_SAMPLES = (PATCH_FRAMES + 1) * HOP_SAMPLES
TRACK_WINDOWS = 9  # that stand for a track when the tagger is fitted
FULL_SCALE = 16_384  # leaves room for decoders' overshoot
# Encoder, bits a second and sample rate. For one channel, these are as harsh as 48 to 96 kb/s in stereo.
CODINGS = [
    *(("libmp3lame", bit_rate, RATE_HZ) for bit_rate in (16_000, 24_000)),
    *(("libmp3lame", 32_000, rate_hz) for rate_hz in (22_050, 32_000)),
    *(("libopus", bit_rate, RATE_HZ) for bit_rate in (16_000, 24_000)),
    ("aac", 24_000, RATE_HZ),
]


def through_encoder(audio: np.ndarray, encoder: str, bit_rate: int, rate_hz: int) -> np.ndarray:
    """The same samples after a trip through one of FFmpeg's encoders. AAC comes back a frame late."""
    file = io.BytesIO()
    with av.open(file, "w", "matroska") as container:
        stream = container.add_stream(encoder, rate_hz, layout="mono", bit_rate=bit_rate)
        frame = av.AudioFrame.from_ndarray(audio[None].astype(np.float32), "flt", "mono")
        frame.sample_rate = RATE_HZ
        container.mux([*stream.encode(frame), *stream.encode(None)])
    file.seek(0)
    with av.open(file) as container:
        resampler = av.AudioResampler("flt", "mono", RATE_HZ)
        frames = [part for frame in [*container.decode(audio=0), None] for part in resampler.resample(frame)]
    return np.resize(np.concatenate([frame.to_ndarray()[0] for frame in frames]), len(audio))


def load(clip: Clip, work: Path) -> np.ndarray:
    """(n_samples,) int16, memory-mapped. Decodes on first use."""
    file = work / "audio" / f"{clip.name}.npy"
    if not file.exists():
        decoded = decode.load(clip.path, RATE_HZ, length_s=LONGEST_S)
        samples = np.clip(decoded * FULL_SCALE, -32_768, 32_767).astype(np.int16)
        save(file, samples)
    return np.load(file, mmap_mode="r")


def save(file: Path, array: np.ndarray) -> None:
    """A file is whole or absent, so that a killed stage can be run again."""
    file.parent.mkdir(parents=True, exist_ok=True)
    with replacing(file) as stream:
        np.save(stream, array)


def write_shards(numbers: range, work: Path, make: Callable[[int], np.ndarray]) -> None:
    for number in numbers:
        file = work / "shards" / f"{number:04}.npy"
        if not file.exists():
            save(file, make(number))
            print(file.name, flush=True)
