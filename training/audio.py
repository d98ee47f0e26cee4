"""Decoded clips, kept on disk so that the later stages can jump around in them."""

from pathlib import Path

import numpy as np

from audiotag.audio import decode
from audiotag_plugins.features.convnet.mel import RATE_HZ

from .corpus import Clip
from .pool import to_int16

LONGEST_S = 150


def load(clip: Clip, work: Path) -> np.ndarray:
    """(n_samples,) int16, memory-mapped. Decodes on first use."""
    file = work / "audio" / f"{clip.name}.npy"
    if not file.exists():
        file.parent.mkdir(parents=True, exist_ok=True)
        partial = file.with_suffix(".partial.npy")  # so that a killed stage can be run again
        np.save(partial, to_int16(decode.load(clip.path, RATE_HZ, length_s=LONGEST_S)))
        partial.replace(file)
    return np.load(file, mmap_mode="r")
