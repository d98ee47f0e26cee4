"""When to stop listening: once the windows agree so well that more would not change the first genre."""

from collections.abc import Sequence

import numpy as np

from audiotag.analysis.listening import Settled
from audiotag.dsp.probability import log_odds
from audiotag.plugin import FloatArray
from audiotag.tagging.choosing import Chooser

CAUTION = 3.0
"""After n windows, a margin must exceed CAUTION / √n standard errors: few windows can agree by luck."""


class _Rule:
    """Treats the windows' log-odds as a sample of the track's."""

    def __init__(self, chooser: Chooser) -> None:
        self._tagger = chooser.tagger
        deciding = chooser.is_genre if chooser.is_genre.any() else ~chooser.is_veto
        self._columns = np.flatnonzero((deciding | chooser.is_veto) & (chooser.thresholds <= 1))
        self._is_veto = chooser.is_veto[self._columns]
        self._thresholds = log_odds(chooser.thresholds[self._columns])

    def __call__(self, frames: Sequence[FloatArray], counts: Sequence[int]) -> int | None:
        windows = [[each[index : index + 1] for each in frames] for index in range(counts[-1])]
        scores = log_odds(self._tagger.predict(windows)[:, self._columns])
        return next((count for count in counts if self._is_clear(scores[:count])), None)

    def _is_clear(self, scores: FloatArray) -> bool:
        n_windows = len(scores)
        mean = scores.sum(axis=0) / n_windows
        deviations = (scores - mean) * (CAUTION / n_windows / (n_windows - 1) ** 0.5)
        doubt = np.sqrt((deviations**2).sum(axis=0))
        margin = mean - self._thresholds
        may_pass, must_pass = margin + doubt >= 0, margin - doubt >= 0
        if (may_pass & self._is_veto).any():
            return bool((must_pass & self._is_veto).any())
        if not must_pass.any():
            return not may_pass.any()
        first = np.where(must_pass, mean, -np.inf).argmax()
        doubt_of_lead = np.sqrt(((deviations - deviations[:, first, None]) ** 2).sum(axis=0))
        return bool((mean[first] - mean >= doubt_of_lead)[may_pass].all())


def stopping_rule(chooser: Chooser) -> Settled | None:
    """None for a tagger that one window says little about, such as one that uses variances or topics."""
    vectorizers = [head.vectorizer for head in chooser.tagger.heads]
    averages = all(not v.encoders and not set("vcr") & set("".join(v.summaries)) for v in vectorizers)
    return _Rule(chooser) if averages else None
