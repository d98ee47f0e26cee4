"""The bag of frames of section 3.2.1 of Johnson-Roberson and Sudderth."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from audiotag.plugin import Encoder, FloatArray, State
from audiotag_plugins.models.encoders.limits import check_options
from audiotag_plugins.models.encoders.sampling import (
    draw,
    find_centres,
    nearest,
    require_frames,
    standardisation,
)

FRAMES_PER_WORD = 30
MIN_SAMPLE_FRAMES = 20_000
MIN_FRAMES_PER_TRACK = 16
ROUNDS = 15
TOTAL_COUNT = 1000
"""Every track's counts are scaled to this sum, so that what is learned on clips holds for whole songs."""


@dataclass
class KMeans(Encoder):
    """Counts how often each of `words` cluster centres is the nearest to a frame."""

    words: int = 2000

    def __post_init__(self) -> None:
        check_options(self)

    def fit(self, tracks: Sequence[FloatArray], rng: np.random.Generator) -> State:
        n_frames = max(MIN_SAMPLE_FRAMES, FRAMES_PER_WORD * self.words)
        batch = draw(tracks, rng, n_frames=n_frames, per_track=MIN_FRAMES_PER_TRACK)
        require_frames(batch, self.words, option="words")
        centre, spread = standardisation(batch.frames)
        standard = (batch.frames - centre) / spread
        words = find_centres(standard, rng, n_clusters=self.words, init="random", rounds=ROUNDS)
        return {"centre": centre, "spread": spread, "words": words}

    def encode(self, state: State, tracks: Sequence[FloatArray]) -> FloatArray:
        counts = np.empty((len(tracks), len(state["words"])), np.float32)
        for row, track in zip(counts, tracks, strict=True):
            words = nearest((track - state["centre"]) / state["spread"], state["words"])
            row[:] = np.bincount(words, minlength=len(row)) * TOTAL_COUNT / max(len(track), 1)
        return counts
