"""From a classifier's scores to probabilities, and the thresholds at which labels are accepted."""

from __future__ import annotations

from dataclasses import dataclass

from audiotag.dsp import probability
from audiotag.plugin import FloatArray, TargetKind


@dataclass(frozen=True, eq=False)
class Calibration:
    """An affine map of scores, ahead of the sigmoid or softmax. Each part is a number or (n_scores,)."""

    scale: FloatArray | float = 1.0
    offset: FloatArray | float = 0.0

    def apply(self, scores: FloatArray, kind: TargetKind) -> FloatArray:
        """(n_tracks, n_scores) -> probabilities."""
        return probability.from_scores(scores * self.scale + self.offset, kind)
