import numpy as np

from audiotag import registry
from audiotag.testing import check_plugin


def test_chroma_keeps_the_contract():
    check_plugin("feature", "chroma")


def test_centroid_keeps_the_contract():
    check_plugin("model", "centroid")


def test_concert_pitch_is_an_a():
    chroma = registry.feature("chroma").impl
    tone = np.sin(2 * np.pi * 440 * np.arange(chroma.rate_hz) / chroma.rate_hz).astype(np.float32)
    assert chroma.extract(tone)[:, 9].min() > 0.9
