"""Latent Dirichlet allocation over counts (Blei, Ng and Jordan, 2003), fitted by scikit-learn."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import digamma

from audiotag.plugin import Encoder, FloatArray, State, UsageError
from audiotag_plugins.models.encoders.limits import check_options
from audiotag_plugins.models.encoders.proportions import ENCODING_ROUNDS, expected_proportions

BATCH_TRACKS = 128
LEARNING_OFFSET = 2.0
LEARNING_DECAY = 0.6


@dataclass
class Lda(Encoder):
    """Each track draws its words from the same topics, in proportions of its own."""

    topics: int = 50
    alpha: float = 5.0
    """The total concentration of the prior on proportions."""
    steps: int = 40
    roots: bool = True
    """As for gaussian-lda."""

    def __post_init__(self) -> None:
        check_options(self)

    def fit(self, tracks: Sequence[FloatArray], rng: np.random.Generator) -> State:
        from sklearn.decomposition import LatentDirichletAllocation

        model = LatentDirichletAllocation(
            self.topics,
            doc_topic_prior=min(self.alpha / self.topics, 1),
            learning_offset=LEARNING_OFFSET,
            learning_decay=LEARNING_DECAY,
            total_samples=len(tracks),
            batch_size=BATCH_TRACKS,
            max_doc_update_iter=ENCODING_ROUNDS,
            random_state=rng.integers(2**31),
        )
        for _ in range(self.steps):
            chosen = rng.choice(len(tracks), min(BATCH_TRACKS, len(tracks)), replace=False)
            model.partial_fit(np.array([_word_counts(tracks[int(index)]) for index in chosen], np.float64))
        log_topics = digamma(model.components_) - digamma(model.components_.sum(axis=1, keepdims=True))
        return {
            "log_topics": log_topics.astype(np.float32),
            "prior": np.full(self.topics, model.doc_topic_prior_, np.float32),
        }

    def encode(self, state: State, tracks: Sequence[FloatArray]) -> FloatArray:
        vectors = np.empty((len(tracks), len(state["prior"])), np.float32)
        for index, counts in enumerate(map(_word_counts, tracks)):
            used = np.flatnonzero(counts)
            vectors[index] = expected_proportions(state["log_topics"][:, used], state["prior"], counts[used])
        return np.sqrt(vectors) if self.roots else vectors


def _word_counts(track: FloatArray) -> FloatArray:
    if (track < 0).any():
        raise UsageError(
            "lda needs counts, and these frames have negative values; "
            "put --model kmeans before it, or use gaussian-lda"
        )
    return np.asarray(track.mean(axis=0), np.float32)
