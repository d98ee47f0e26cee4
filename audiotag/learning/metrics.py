"""Scores of predictions, all as fractions except cross-entropy, which is in nats. NaN means undefined."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from audiotag.dsp import probability
from audiotag.plugin import BoolArray, FloatArray, IntArray, TargetKind


def _share(part: float | np.integer, whole: float | np.integer) -> float:
    return float(part / whole) if whole else np.nan


def _mean(values: list[float]) -> float:
    defined = [value for value in values if not np.isnan(value)]
    return _share(sum(defined), len(defined))


@dataclass(frozen=True)
class Curve:
    """One label's counts of accepted tracks as the threshold falls, from none to all. Ties fall together."""

    hits: IntArray
    false_alarms: IntArray

    @classmethod
    def of(cls, scores: FloatArray, truth: BoolArray) -> Curve:
        order = np.argsort(-scores)
        ends = np.flatnonzero(np.diff(scores[order], append=-np.inf))
        hits = np.cumsum(truth[order])[ends]
        return cls(np.r_[0, hits], np.r_[0, ends + 1 - hits])

    @property
    def precision(self) -> FloatArray:
        """At each point but the first."""
        return self.hits[1:] / (self.hits + self.false_alarms)[1:]

    @property
    def roc_auc(self) -> float:
        return _share(
            float(np.trapezoid(self.hits, self.false_alarms)), self.hits[-1] * self.false_alarms[-1]
        )

    @property
    def pr_auc(self) -> float:
        """Average precision, with no interpolation."""
        return _share(float(np.diff(self.hits) @ self.precision), self.hits[-1])


@dataclass(frozen=True)
class Predictions:
    """What a tagger made of tracks that it had not learnt from."""

    kind: TargetKind
    targets: FloatArray
    """(n_tracks, n_labels), and for "frequency" the virtual tag."""
    probabilities: FloatArray
    """Shaped like `targets`."""
    accepted: BoolArray
    """(n_tracks, n_labels): the labels that reached their thresholds."""

    @classmethod
    def join(cls, parts: Sequence[Predictions]) -> Predictions:
        arrays = zip(*((part.targets, part.probabilities, part.accepted) for part in parts), strict=True)
        return cls(parts[0].kind, *map(np.concatenate, arrays))

    @property
    def truth(self) -> BoolArray:
        return self.targets[:, : self.accepted.shape[1]] > 0

    def curves(self) -> list[Curve]:
        return [Curve.of(*columns) for columns in zip(self.probabilities.T, self.truth.T, strict=False)]

    def confusion(self) -> IntArray:
        """For single labels: how many tracks of the row's label had the column's as their likeliest."""
        matrix = np.zeros((self.targets.shape[1],) * 2, int)
        np.add.at(matrix, (self.targets.argmax(axis=1), self.probabilities.argmax(axis=1)), 1)
        return matrix

    def overall(self) -> dict[str, float]:
        """The task's scores, then the share of tracks `answered` and the `precision` of accepted labels."""
        scores = {}
        if self.kind == "label":
            scores["accuracy"] = _share(np.trace(self.confusion()), len(self.targets))
        else:
            if self.kind == "frequency":
                scores["cross_entropy"] = probability.cross_entropy(
                    self.probabilities, self.targets, self.kind
                )
            by_label = self.by_label()
            for name in ("roc_auc", "pr_auc", "error_rate"):
                if name in by_label[0]:
                    scores[name] = _mean([label[name] for label in by_label])
        scores["answered"] = float(self.accepted.any(axis=1).mean())
        scores["precision"] = _share((self.accepted & self.truth).sum(), self.accepted.sum())
        return scores

    def by_label(self) -> list[dict[str, float]]:
        """`precision` and `recall` are those of accepted labels; `accuracy` is for the likeliest one."""
        truth, results = self.truth, []
        correct = np.diag(self.confusion()) if self.kind == "label" else None
        for column, curve in enumerate(self.curves()):
            true, accepted = truth[:, column], self.accepted[:, column]
            scores: dict[str, float] = {"tracks": int(true.sum())}
            if correct is not None:
                scores["accuracy"] = _share(correct[column], true.sum())
            scores |= {"roc_auc": curve.roc_auc, "pr_auc": curve.pr_auc}
            if self.kind == "presence":
                scores["error_rate"] = float(np.mean((self.probabilities[:, column] >= 0.5) != true))
            hits = (accepted & true).sum()
            results.append(
                scores | {"precision": _share(hits, accepted.sum()), "recall": _share(hits, true.sum())}
            )
        return results


def across_folds(folds: list[dict[str, float]]) -> dict[str, float]:
    """Each score's mean and, if there are several folds, its sample deviation as `NAME_std`."""
    scores = {}
    for name in folds[0]:
        values = [fold[name] for fold in folds if not np.isnan(fold[name])]
        scores[name] = _mean(values)
        if len(values) > 1:
            scores[f"{name}_std"] = float(np.std(values, ddof=1))
    return scores


def for_json(scores: dict[str, float]) -> dict[str, float | None]:
    """Rounded, with None for NaN."""
    return {name: None if np.isnan(value) else round(value, 4) for name, value in scores.items()}
