"""A tagger: shared features, and heads that turn their frames into calibrated probabilities of labels."""

import functools
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, get_args

import numpy as np

from audiotag import __version__, home, registry
from audiotag.dsp.summary import mean_by_track
from audiotag.errors import AudiotagError, FileError, UsageError, describe, log
from audiotag.learning import archive
from audiotag.learning.calibration import WANTED_PRECISION, Calibration
from audiotag.learning.guard import Guard
from audiotag.learning.vectors import Lazy, TrackFrames, Vectorizer
from audiotag.plugin import Classifier, Feature, FloatArray, IntArray, LabelKind, State, TargetKind
from audiotag.registry import Plugin

FORMAT = "audiotag tagger"
FORMAT_VERSION = 2
"""Version 2 adds guards, which older readers would ignore. A tagger without one is written as version 1."""
SUFFIX = ".tagger"
DEFAULT_NAME = "default"
SEPARATORS = re.compile(r"[/,;\x00-\x1f\x7f-\x9f]")
"""What no label may hold: players split values at the first three."""


@dataclass(frozen=True)
class Label:
    """What a tagger can say. It is accepted from `threshold` up, so never if that is above 1."""

    name: str
    kind: LabelKind = "genre"
    threshold: float = 0.5

    def __post_init__(self) -> None:
        if not self.name.strip() or SEPARATORS.search(self.name):
            raise ValueError(f"label {self.name!r} is blank, or holds / , ; or a control character")
        if self.kind not in get_args(LabelKind) or not self.threshold >= 0:
            raise ValueError(f"label {self.name!r} has kind {self.kind!r} and threshold {self.threshold!r}")


GUARD_LABEL = Label("None of its labels", "veto", 0.5)


@dataclass(frozen=True, eq=False)
class Head:
    """One fitted chain. A score past the last label (a virtual "none of these") competes, unseen."""

    vectorizer: Vectorizer
    classifier: Plugin[Classifier]
    state: State
    kind: TargetKind
    """Probabilities are independent for "presence"; otherwise they share a total of 1."""
    labels: Sequence[Label]
    calibration: Calibration = field(default_factory=Calibration)
    guard: Guard | None = None

    def __post_init__(self) -> None:
        if self.kind not in WANTED_PRECISION:
            raise ValueError(f"a head cannot have the kind {self.kind!r}")

    def probabilities(self, rows: FloatArray, track_of_row: IntArray) -> FloatArray:
        """Its vectorizer's rows -> (n_tracks, n_scores), the virtual label included."""
        scores = mean_by_track(self.classifier.impl.score(self.state, rows), track_of_row)
        return self.calibration.apply(scores, self.kind)

    @property
    def output_labels(self) -> list[Label]:
        """Its labels, then its guard's."""
        return [*self.labels, GUARD_LABEL] if self.guard else list(self.labels)

    def outputs(self, rows: FloatArray, track_of_row: IntArray) -> FloatArray:
        """-> (n_tracks, n_output_labels)."""
        return self.with_guard(self.probabilities(rows, track_of_row), rows, track_of_row)

    def with_guard(self, probabilities: FloatArray, rows: FloatArray, track_of_row: IntArray) -> FloatArray:
        """The `outputs` of rows whose `probabilities` are known."""
        probabilities = probabilities[:, : len(self.labels)]
        if not self.guard:
            return probabilities
        strangeness = self.guard.strangeness(mean_by_track(rows, track_of_row), probabilities)
        return np.column_stack([probabilities, strangeness])


@dataclass(frozen=True, eq=False)
class Tagger:
    """The trained result."""

    name: str
    heads: Sequence[Head]
    exclusive: Sequence[Sequence[str]] = ()
    """Groups of contradictory labels. At most one of a group is accepted."""
    info: Mapping[str, Any] = field(default_factory=dict)
    """JSON for people. `audiotag taggers` shows "description", "dataset", "recipe" and "scores".

    `evaluate` refuses the "published_datasets" that it learnt from, as other encodings have other audio IDs.
    """
    trained_on: Sequence[str] = ()
    """The audio IDs of its training tracks."""

    @functools.cached_property
    def features(self) -> list[Plugin[Feature]]:
        """Each feature of any head, once."""
        return list({f.key: f for head in self.heads for f in head.vectorizer.features}.values())

    @functools.cached_property
    def labels(self) -> list[Label]:
        """One for each column of `predict`."""
        return [label for head in self.heads for label in head.output_labels]

    @functools.cached_property
    def identity(self) -> str:
        """A short hash of all that decides its answers."""
        heads = [self._head_json(head) for head in self.heads]
        return archive.digest([[feature.key for feature in self.features], heads, self.exclusive])[:12]

    @functools.cached_property
    def _feature_index(self) -> dict[str, int]:
        return {feature.key: index for index, feature in enumerate(self.features)}

    def rows(self, head: Head, tracks: Sequence[TrackFrames]) -> tuple[FloatArray, IntArray]:
        """One head's rows, from the frames of all `features`."""
        used = [self._feature_index[feature.key] for feature in head.vectorizer.features]
        return head.vectorizer.rows(Lazy(lambda track: [track[index] for index in used], tracks))

    def predict(self, tracks: Sequence[TrackFrames]) -> FloatArray:
        """Each track's frames of `features` -> (n_tracks, n_labels) probabilities, before any threshold."""
        if not tracks:
            return np.empty((0, len(self.labels)), np.float32)
        rows: dict[object, tuple[FloatArray, IntArray]] = {}
        columns = []
        for head in self.heads:
            key = head.vectorizer.key
            if key not in rows:
                rows[key] = self.rows(head, tracks)
            columns.append(head.outputs(*rows[key]))
        return np.hstack(columns)

    def _head_json(self, head: Head) -> dict[str, Any]:
        return {
            "features": [self._feature_index[feature.key] for feature in head.vectorizer.features],
            "vectorizer": head.vectorizer.to_json(),
            "classifier": head.classifier.to_json(),
            "state": head.state,
            "kind": head.kind,
            "labels": [asdict(label) for label in head.labels],
            "calibration": asdict(head.calibration),
            **({"guard": asdict(head.guard)} if head.guard else {}),
        }

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one self-contained file, replacing any that is there."""
        content = {
            "format": FORMAT,
            "version": FORMAT_VERSION if any(head.guard for head in self.heads) else 1,
            "written_by": __version__,
            "name": self.name,
            "info": dict(self.info),
            "features": [
                {**f.to_json(), "size": f.impl.size, "files": f.impl.files()} for f in self.features
            ],
            "heads": [self._head_json(head) for head in self.heads],
            "exclusive": self.exclusive,
            "trained_on": " ".join(self.trained_on).encode(),
        }
        try:
            archive.write(Path(path), content)
        except ValueError as error:
            raise FileError(path, f"cannot save the tagger: {describe(error)}") from error


def _from_content(content: Mapping[str, Any], name: str) -> Tagger:
    features = [registry.rebuild("feature", saved, saved["files"]) for saved in content["features"]]
    heads = [
        Head(
            Vectorizer.from_json([features[index] for index in saved["features"]], saved["vectorizer"]),
            registry.rebuild("model", saved["classifier"]),
            saved["state"],
            saved["kind"],
            [Label(**label) for label in saved["labels"]],
            Calibration(**saved["calibration"]),
            Guard(**saved["guard"]) if "guard" in saved else None,
        )
        for saved in content["heads"]
    ]
    tagger = Tagger(
        name, heads, content["exclusive"], content["info"], content["trained_on"].decode().split()
    )
    for head in heads:
        if (guard := head.guard) and not (
            len(guard.centres) == len(guard.gains) == len(head.labels) and guard.limit > 0
        ):
            raise ValueError("its guard does not fit its labels")
    # A file whose parts do not fit together must fail here, not in the middle of a run.
    trial = tagger.predict([[np.ones((2, saved["size"]), np.float32) for saved in content["features"]]])
    if trial.shape != (1, len(tagger.labels)) or not np.isfinite(trial).all():
        raise ValueError("its weights do not fit its labels")
    return tagger


def _damaged(path: Path, error: Exception) -> FileError:
    cause = f"not a tagger file, or a damaged one ({describe(error)})"
    return FileError(path, cause, "restore it from a copy, or train it again")


def _read(path: Path, *, members: bool = True) -> Mapping[str, Any]:
    try:
        content: Mapping[str, Any] = archive.read(path, members=members)
        if content["format"] != FORMAT:
            raise ValueError(f"its format is {content['format']!r}")
        newer = content["version"] > FORMAT_VERSION
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise FileError(path, describe(error)) from error
    except Exception as error:
        raise _damaged(path, error) from error
    if newer:
        raise FileError(path, f"its format, version {content['version']}, is too new", "upgrade audiotag")
    return content


def tagger_paths() -> dict[str, Path]:
    """Each tagger that has a name: those of plugins, then the user's."""
    paths = {name: spec.path for name, spec in registry.installed().specs("tagger").items()}
    for path in sorted(home.data_dir("taggers").glob(f"*{SUFFIX}")):
        paths.setdefault(path.stem, path)
    return paths


def _find(tagger: str | os.PathLike[str]) -> tuple[str, Path]:
    if isinstance(tagger, str):
        if shipped := registry.installed().specs("tagger").get(tagger):
            return tagger, shipped.path
        if tagger in (named := tagger_paths()):
            return tagger, named[tagger]
        if not os.path.exists(tagger):
            raise UsageError(f"no tagger or file is named {tagger!r}; taggers: {', '.join(named) or 'none'}")
    return Path(tagger).stem, Path(tagger)


def load_tagger(tagger: str | os.PathLike[str] | None = None) -> Tagger:
    """Open a tagger by name or path. None is the built-in one."""
    name, path = _find(DEFAULT_NAME if tagger is None else tagger)
    content = _read(path)
    try:
        return _from_content(content, name)
    except AudiotagError as error:
        raise FileError(path, f"this tagger cannot be used: {describe(error)}") from error
    except Exception as error:
        raise _damaged(path, error) from error


@dataclass(frozen=True)
class TaggerEntry:
    """A tagger that `load_tagger` knows by name."""

    name: str
    path: Path
    labels: Sequence[str] = ()
    info: Mapping[str, Any] = field(default_factory=dict)


def list_taggers() -> list[TaggerEntry]:
    """Describe every named tagger without loading its weights. One that cannot be read gets a warning."""
    entries = []
    for name, path in tagger_paths().items():
        try:
            content = _read(path, members=False)
            labels = [label for head in content["heads"] for label in head["labels"]]
            shown = [label["name"] for label in labels if label["kind"] != "veto"]
            entries.append(TaggerEntry(name, path, shown, dict(content["info"])))
        except FileError as error:
            log.warning("%s", error)
        except (KeyError, TypeError, ValueError) as error:
            log.warning("%s", _damaged(path, error))
    return entries
