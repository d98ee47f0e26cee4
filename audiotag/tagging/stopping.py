"""When to stop listening: once the windows agree so well that more would not change the first genre."""

from collections.abc import Sequence

import numpy as np

from audiotag.analysis.listening import Settled
from audiotag.dsp.probability import log_odds
from audiotag.plugin import FloatArray
from audiotag.tagging.choosing import Chooser

CAUTION = 5.2
"""After n windows, a margin must exceed CAUTION / √n standard errors. Early on, a few more windows remove
much doubt; late, it takes many to remove a little."""
PRIOR_WINDOWS = 8
"""A few windows can agree by luck, so a low variance is drawn toward that of the typical label."""


def _variances(deviations: FloatArray) -> FloatArray:
    """(n_windows, n_labels) -> (n_labels,)."""
    squares, degrees = (deviations**2).sum(axis=0), len(deviations) - 1
    typical = np.sort(squares)[len(squares) // 2] / degrees
    drawn = (squares + PRIOR_WINDOWS * typical) / (degrees + PRIOR_WINDOWS)
    variances: FloatArray = np.maximum(drawn, squares / degrees)
    return variances


class _Rule:
    """Treats the windows' log-odds as a sample of the track's, drawn without replacement."""

    def __init__(self, chooser: Chooser) -> None:
        self._tagger = chooser.tagger
        deciding = chooser.is_genre if chooser.is_genre.any() else ~chooser.is_veto
        self._columns = np.flatnonzero((deciding | chooser.is_veto) & (chooser.thresholds <= 1))
        self._is_veto = chooser.is_veto[self._columns]
        self._thresholds = log_odds(chooser.thresholds[self._columns])

    def __call__(self, frames: Sequence[FloatArray], counts: Sequence[int], n_windows: int) -> int | None:
        if not len(self._columns):
            return counts[0]
        so_far = [[each[:count] for each in frames] for count in counts]
        windows = [[each[index : index + 1] for each in frames] for index in range(counts[-1])]
        scores = log_odds(self._tagger.predict(so_far + windows)[:, self._columns])
        for count, mean in zip(counts, scores, strict=False):
            if self._is_clear(mean, scores[len(counts) :][:count], max(0, 1 - count / n_windows)):
                return count
        return None

    def _is_clear(self, mean: FloatArray, windows: FloatArray, unheard_share: float) -> bool:
        count = len(windows)
        deviations = (windows - windows.sum(axis=0) / count) * (CAUTION * unheard_share**0.5 / count)
        doubt = np.sqrt(_variances(deviations))
        margin = mean - self._thresholds
        may_pass, must_pass = margin + doubt >= 0, margin - doubt >= 0
        if (may_pass & self._is_veto).any():
            return bool((must_pass & self._is_veto).any())
        if not must_pass.any():
            return not may_pass.any()
        first = np.where(must_pass, mean, -np.inf).argmax()
        doubt_of_lead = np.sqrt(_variances(deviations - deviations[:, first, None]))
        may_pass[first] = False
        return bool((mean[first] - mean >= doubt_of_lead)[may_pass].all())


def stopping_rule(chooser: Chooser) -> Settled | None:
    """None for a tagger that one window says little about, such as one that uses variances or topics."""
    vectorizers = [head.vectorizer for head in chooser.tagger.heads]
    averages = all(not v.encoders and not set("vcr") & set("".join(v.summaries)) for v in vectorizers)
    return _Rule(chooser) if averages else None
