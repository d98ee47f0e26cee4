"""A tagger whose answers are known: Jazz, Soul, Calm and piano for low sounds, Metal for high ones."""

import numpy as np

from audiotag import registry
from audiotag.learning.tagger import Head, Label, Tagger
from audiotag.learning.vectors import Vectorizer

LABELS = [Label("Jazz"), Label("Soul"), Label("Calm", "mood"), Label("piano", "other"), Label("Metal")]
N_BANDS = 8


def save(path):
    vectorizer = Vectorizer.build([registry.feature(f"lm:bands={N_BANDS}")], "m", 3.0, [])
    weights = np.zeros((N_BANDS, len(LABELS)), np.float32)
    weights[0] = [5, 4, 5, 4, -5]
    weights[-1] = -weights[0]
    state = {"weights": weights, "bias": np.zeros(len(LABELS), np.float32)}
    Tagger("simple", [Head(vectorizer, registry.model("logistic"), state, "presence", LABELS)]).save(path)
    return path
