"""Topic models over real-valued frames, as in section 2 of Johnson-Roberson and Sudderth."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from audiotag.plugin import Encoder, FloatArray, State, UsageError
from audiotag_plugins.models.encoders.inference import Model, Whitening, fit_steps
from audiotag_plugins.models.encoders.limits import MAX_FRAME_SIZE, check_options
from audiotag_plugins.models.encoders.normal_wishart import log_densities
from audiotag_plugins.models.encoders.proportions import Dirichlet, StickBreaking, expected_proportions

MIN_BATCH_FRAMES = 8192
BATCH_FRAMES_PER_COLUMN = 12
"""For each topic. With fewer, a small topic's covariance is so noisy that it loses its frames and dies."""
MAX_BATCH_VALUES = 25_000_000
"""Bounds memory: a batch holds a value for each frame's columns, and for its topics."""
START_TABLES = 10.0
"""Starts the topics of an HDP level. The bare prior would starve the later ones."""


@dataclass
class GaussianLda(Encoder):
    """Each track mixes the same full-covariance Gaussians in proportions of its own."""

    topics: int = 50
    alpha: float = 5.0
    """The total concentration of the prior on proportions. Lower means fewer topics in a track."""
    steps: int | None = None
    """By default from 8 to 60: the larger the batch, the fewer."""
    batch: int | None = None
    """Frames in a step. By default, enough for the number of topics and the size of a frame."""
    frames: int = 1024
    """A longer track is encoded from this many frames at most, evenly spaced."""
    roots: bool = True
    """Give the square roots of the proportions, which suit linear models better. The paper does not."""

    def __post_init__(self) -> None:
        check_options(self)

    def prior(self) -> Dirichlet:
        return Dirichlet(self.alpha, np.zeros(self.topics))

    def fit_steps(
        self, tracks: Sequence[FloatArray], rng: np.random.Generator
    ) -> Iterator[tuple[Model, float | None]]:
        """The model after each step, with its bound if the whole corpus fits in a batch."""
        size = tracks[0].shape[1] if len(tracks) else 0
        if size > MAX_FRAME_SIZE:
            raise UsageError(
                f"Gaussian topics take frames of at most {MAX_FRAME_SIZE} values, and these have {size}; "
                "use a smaller feature such as gfcc, or --model kmeans"
            )
        wanted = min(BATCH_FRAMES_PER_COLUMN * self.topics * size, MAX_BATCH_VALUES // (self.topics + size))
        n_frames = self.batch or max(wanted, MIN_BATCH_FRAMES)
        return fit_steps(tracks, self.prior(), rng, steps=self.steps, n_frames=max(n_frames, self.topics))

    def fit(self, tracks: Sequence[FloatArray], rng: np.random.Generator) -> State:
        model, _ = deque(self.fit_steps(tracks, rng), maxlen=1).pop()
        return state_of(model)

    def encode(self, state: State, tracks: Sequence[FloatArray]) -> FloatArray:
        whitening = Whitening(state["centre"], state["whitening"])
        vectors = np.empty((len(tracks), len(state["topics"])), np.float32)
        for index, track in enumerate(tracks):
            extended = whitening.extended(track[:: max(-(-len(track) // self.frames), 1)])
            vectors[index] = expected_proportions(log_densities(extended, state["topics"]), state["prior"])
        return np.sqrt(vectors) if self.roots else vectors


@dataclass
class GaussianHdp(GaussianLda):
    """A hierarchical Dirichlet process. It starts with `topics` topics, and keeps those that it needs."""

    topics: int = 100
    gamma: float = 10.0
    """The concentration of the corpus-wide weights. Higher means more topics."""

    def prior(self) -> StickBreaking:
        return StickBreaking(self.alpha, np.full(self.topics, START_TABLES), self.gamma)


def state_of(model: Model) -> State:
    """All that encoding needs."""
    return {
        "centre": model.whitening.centre,
        "whitening": model.whitening.matrix,
        "topics": model.packed,
        "prior": model.proportions.pseudocounts.astype(np.float32),
    }
