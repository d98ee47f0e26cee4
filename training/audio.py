"""Decoded clips, kept on disk so that the later stages can jump around in them."""

import os
from collections.abc import Callable
from pathlib import Path

import av
import numpy as np

from audiotag.audio import decode
from audiotag_plugins.features.convnet.mel import RATE_HZ

from .corpus import Clip

LONGEST_S = 150
FULL_SCALE = 16_384  # leaves room for decoders' overshoot


def through_mp3(audio: np.ndarray, bit_rate: int) -> np.ndarray:
    """The same samples after a trip through a poor MP3."""
    encoder = av.CodecContext.create("libmp3lame", "w")
    encoder.sample_rate, encoder.layout, encoder.format = RATE_HZ, "mono", "fltp"
    encoder.bit_rate, encoder.options = bit_rate, {"compression_level": "7"}
    frame = av.AudioFrame.from_ndarray(audio[None].astype(np.float32), "fltp", "mono")
    frame.sample_rate = RATE_HZ
    decoder = av.CodecContext.create("mp3float", "r")
    packets = [*encoder.encode(frame), *encoder.encode(None)]
    frames = [frame.to_ndarray()[0] for packet in packets for frame in decoder.decode(packet)]
    return np.concatenate(frames)[-len(audio) :]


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
    partial = file.with_suffix(f".{os.getpid()}.partial")
    with partial.open("wb") as stream:
        np.save(stream, array)
    partial.replace(file)


def write_shards(numbers: range, work: Path, make: Callable[[int], np.ndarray]) -> None:
    for number in numbers:
        file = work / "shards" / f"{number:04}.npy"
        if not file.exists():
            save(file, make(number))
            print(file.name, flush=True)
