"""Sounds and stand-in networks."""

import numpy as np
import pytest

from audiotag_plugins.features.convnet.graph import Graph

RATE_HZ = 16_000


@pytest.fixture(scope="session")
def groove():
    """Thirteen seconds of kick drum, hi-hat, bass and chords at 126 beats a minute."""
    time_s = np.arange(13 * RATE_HZ) / RATE_HZ
    beat_s = 60 / 126
    on, off = time_s % beat_s, (time_s + beat_s / 2) % beat_s
    root_hz = 55 * 2 ** (np.array([0, 0, 3, -2])[(time_s / beat_s / 4).astype(int) % 4] / 12)
    kick = np.sin(2 * np.pi * (50 * on - 4 * np.exp(-35 * on))) * np.exp(-11 * on)
    hats = np.diff(np.random.default_rng(0).normal(size=len(on) + 1)) * np.exp(-40 * off)
    saws = sum((time_s * root_hz * ratio) % 1 - 0.5 for ratio in (1, 4, 4.757, 5.993))
    return np.float32(0.5 * kick + 0.06 * hats + 0.15 * saws * np.exp(-7 * off))


@pytest.fixture
def write_network(tmp_path):
    """A network whose `embedding` is each band's mean over time, and whose `peak` is its maximum."""

    def write(shape=(64, 96), name="own.onnx"):
        op = Graph()
        mean, peak = (op(kind, "mel", axes=[1], keepdims=0) for kind in ("ReduceMean", "ReduceMax"))
        path = tmp_path / name
        path.write_bytes(op.serialise(shape, embedding=(mean, shape[1:]), peak=(peak, shape[1:])))
        return path

    return write
