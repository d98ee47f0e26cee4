"""For a feature whose values already are label scores, one for each label in the labels' order."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from audiotag.dsp.probability import log_odds
from audiotag.plugin import Classifier, Fit, FloatArray, State, TrainingSet, UsageError


@dataclass(frozen=True)
class Passthrough(Classifier):
    """Learns nothing; the core still calibrates it. Its state is empty."""

    inputs: Literal["probabilities", "logits"] = "probabilities"

    def fit(self, data: TrainingSet, rng: np.random.Generator) -> Fit:
        n_inputs, n_labels = data.rows.shape[1], data.targets.shape[1]
        if n_inputs != n_labels:
            raise UsageError(
                f"passthrough needs one value for each label, and got {n_inputs} for {n_labels}; "
                "use --model logistic"
            )
        return Fit({}, self.score({}, data.rows[data.held_out[data.track_of_row]]))

    def score(self, state: State, rows: FloatArray) -> FloatArray:
        return log_odds(rows) if self.inputs == "probabilities" else rows
