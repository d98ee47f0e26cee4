"""A classifier: scores each label by how near a row is to that label's mean."""

from dataclasses import dataclass

import numpy as np

from audiotag.plugin import Classifier, Fit, FloatArray, State, TrainingSet, UsageError


@dataclass
class Centroid(Classifier):
    def fit(self, data: TrainingSet, rng: np.random.Generator) -> Fit:
        if data.kind != "label":
            raise UsageError("centroid needs one label for each track; use --model logistic")
        held_out = data.held_out[data.track_of_row]
        rows, targets = data.rows[~held_out], data.targets[data.track_of_row[~held_out]]
        state = {
            "centroids": targets.T @ rows / np.maximum(targets.sum(axis=0), 1)[:, None],
            "spread": rows.std(axis=0) + 1e-6,
        }
        return Fit(state, held_out_scores=self.score(state, data.rows[held_out]))

    def score(self, state: State, rows: FloatArray) -> FloatArray:
        offsets = (rows[:, None] - state["centroids"]) / state["spread"]
        return np.asarray(-(offsets**2).sum(axis=2) / 2, np.float32)
