"""The bag of frames of section 3.2.1 of Johnson-Roberson and Sudderth."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from audiotag.plugin import Encoder, FloatArray, State
from audiotag_plugins.models.encoders.limits import MAX_WORDS, check_options
from audiotag_plugins.models.encoders.sampling import cluster, draw, require_frames, standardisation

FRAMES_PER_WORD = 30
MIN_SAMPLE_FRAMES = 20_000
MIN_FRAMES_PER_TRACK = 16
ROUNDS = 15
BLOCK_DISTANCES = 1 << 17
TOTAL_COUNT = 1000
"""Every track's counts are scaled to this sum, so that what is learned on clips holds for whole songs."""


@dataclass
class KMeans(Encoder):
    """Counts how often each of `words` cluster centres is the nearest to a frame."""

    words: int = 2000

    def __post_init__(self) -> None:
        check_options(self, words=MAX_WORDS)

    def fit(self, tracks: Sequence[FloatArray], rng: np.random.Generator) -> State:
        n_frames = max(MIN_SAMPLE_FRAMES, FRAMES_PER_WORD * self.words)
        batch = draw(tracks, rng, n_frames=n_frames, per_track=MIN_FRAMES_PER_TRACK)
        require_frames(batch, self.words, option="words")
        centre, spread = standardisation(batch.frames)
        standard = (batch.frames - centre) / spread
        words, _ = cluster(standard, rng, n_clusters=self.words, init="random", rounds=ROUNDS)
        return {"centre": centre, "spread": spread, "words": words}

    def encode(self, state: State, tracks: Sequence[FloatArray]) -> FloatArray:
        # The nearest word w is the one with the greatest x·w - |w|² / 2.
        words = np.ascontiguousarray(state["words"].T)
        offsets = (words**2).sum(axis=0) / 2
        step = max(BLOCK_DISTANCES // len(offsets), 1)
        counts = np.zeros((len(tracks), len(offsets)), np.float32)
        for row, track in zip(counts, tracks, strict=True):
            for start in range(0, len(track), step):
                nearness = ((track[start : start + step] - state["centre"]) / state["spread"]) @ words
                nearness -= offsets
                np.add.at(row, nearness.argmax(axis=1), 1)
            row *= TOTAL_COUNT / max(len(track), 1)
        return counts
