"""All that a plugin author imports. Nothing here imports a numerical library.

A plugin package names a small module in the `audiotag` entry-point group. That module's hooks return
specs, which point at classes that load only when used. Each class is a dataclass whose fields are its
options: `lm:bands=64` builds `Lm(bands=64)`. A field is a bool, int, float, str or Literal, or one of
those or None. To reject a value, raise ValueError in `__post_init__`.

Arrays are float32, with time or rows on axis 0.
"""

from __future__ import annotations  # so that inspect.signature works without numpy

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import pluggy

from audiotag.errors import AudiotagError as AudiotagError
from audiotag.errors import FileError as FileError
from audiotag.errors import UsageError as UsageError
from audiotag.retrieval import Arrays as Arrays
from audiotag.retrieval import Candidate as Candidate
from audiotag.retrieval import Placement as Placement
from audiotag.retrieval import Retriever as Retriever
from audiotag.retrieval import Shard as Shard

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    type FloatArray = NDArray[np.floating[Any]]
    type IntArray = NDArray[np.integer[Any]]
    type BoolArray = NDArray[np.bool_]
else:
    FloatArray = IntArray = BoolArray = Any

type State = dict[str, Any]
"""What fitting yields and applying needs: each value is a numeric array or plain JSON."""

type Progress = Callable[[str, int, int], None]
"""Called with (stage, done, total). A total of 0 means unknown."""

type Role = Literal["encoder", "classifier", "retriever"]
TargetKind = Literal["label", "presence", "frequency", "samples"]
LabelKind = Literal["genre", "mood", "other", "veto"]


def no_progress(stage: str, done: int, total: int) -> None:
    """The Progress that shows nothing."""


# Features


class Feature(ABC):
    """Turns mono audio into frames.

    Audio is cut into windows of `window_samples`, `hop_samples` apart, starting at sample 0 with no
    padding. Each window yields the same number of frames (usually one), which depend on that window
    alone, so a long track is fed in pieces and memory does not grow with it.
    """

    @property
    @abstractmethod
    def rate_hz(self) -> int:
        """The sample rate that `extract` expects."""

    @property
    @abstractmethod
    def window_samples(self) -> int:
        """The length of one window."""

    @property
    @abstractmethod
    def size(self) -> int:
        """The number of values in a frame."""

    @abstractmethod
    def extract(self, audio: FloatArray) -> FloatArray:
        """(n_samples,) in -1..1 -> (n_frames, size). `audio` has `min_samples` or more; leave it as it is."""

    @property
    def hop_samples(self) -> int:
        """The distance between the starts of two windows."""
        return self.window_samples

    @property
    def min_samples(self) -> int:
        """A shorter track is skipped. Below `window_samples`, `extract` must fill the window itself."""
        return self.window_samples

    @property
    def frame_rate_hz(self) -> float:
        """Frames per second of audio."""
        return self.rate_hz / self.hop_samples

    @property
    def default_summary(self) -> str:
        """The statistics that reduce frames to a row, such as "m32,r32"."""
        return "m"

    @property
    def default_segment_s(self) -> float | None:
        """The stretch that one row sums up; None is the whole track."""
        return None

    @property
    def sampled(self) -> bool:
        """Whether a few windows spread over a track can stand for all of it.

        If so, a window must yield exactly one frame, which is cached as float16; silent ones are skipped.
        """
        return False

    @property
    def streams(self) -> bool:
        """False to get a whole track in one call, and to return any number of frames for it."""
        return True

    def reduce(self, frames: FloatArray, size: int) -> FloatArray:
        """(n_frames, self.size) -> (n_frames, size), for summaries such as "c32". Truncates by default."""
        return frames[:, :size]

    def fingerprint(self) -> str:
        """Identifies whatever, beyond options and revision, decides the frames: a hash of the weights."""
        return ""

    def files(self) -> dict[str, bytes]:
        """What a tagger must carry to compute the same frames anywhere, in any later release."""
        return {}

    def restore(self, files: Mapping[str, bytes]) -> None:  # noqa: B027
        """Take back the result of `files`. Called before anything else is asked of the feature."""


# Models


class Encoder(ABC):
    """Turns a track's frames into one vector, after fitting on unlabelled tracks.

    An encoder that follows another gets that one's vector as a single frame.
    """

    @abstractmethod
    def fit(self, tracks: Sequence[FloatArray], rng: np.random.Generator) -> State:
        """Learn from (n_frames, size) arrays. Each is read from disk when indexed: do not hold them all."""

    @abstractmethod
    def encode(self, state: State, tracks: Sequence[FloatArray]) -> FloatArray:
        """-> (n_tracks, n_outputs). A track's vector does not depend on the other tracks."""


@dataclass(frozen=True)
class TrainingSet:
    """What a classifier learns from. A track has one row per segment, and its rows are adjacent."""

    rows: FloatArray
    """(n_rows, n_inputs), unscaled. It may be memory-mapped: read it in pieces."""
    track_of_row: IntArray
    """(n_rows,) rising indexes into `targets`."""
    targets: FloatArray
    """(n_tracks, n_labels): one-hot for "label", 0 or 1 for "presence", distributions for "frequency"."""
    kind: TargetKind
    held_out: BoolArray
    """(n_tracks,) the tracks on which to stop early and choose settings."""
    final: bool = True
    """False if only the held-out scores will be used, so that a refit on all tracks would be wasted."""


@dataclass(frozen=True)
class Fit:
    """A fitted classifier."""

    state: State
    held_out_scores: FloatArray
    """(n_held_out_rows, n_labels) from a model that was not fitted on those rows, for calibration."""


class Classifier(ABC):
    """Turns rows into label scores. The core votes over a track's rows and calibrates the result."""

    @abstractmethod
    def fit(self, data: TrainingSet, rng: np.random.Generator) -> Fit:
        """Learn from `data`. Raise UsageError for a kind of target that the model cannot learn."""

    @abstractmethod
    def score(self, state: State, rows: FloatArray) -> FloatArray:
        """(n_rows, n_inputs) -> (n_rows, n_labels) on a scale like log-odds, each row on its own."""


# Datasets


@dataclass(frozen=True)
class Track:
    """One audio file of a dataset."""

    path: Path
    labels: Mapping[str, float] = field(default_factory=dict)
    """Label -> 1, or for "frequency" how often it was given. For "samples", the paths of its originals."""
    artist: str = ""
    """Tracks that share one never straddle an artist split. Empty if unknown; `;` separates several."""


@dataclass(frozen=True)
class Split:
    """A published partition, as indexes into `Corpus.tracks`."""

    train: Sequence[int]
    valid: Sequence[int]
    test: Sequence[int]
    labels: Collection[str] | None = None
    """The labels that it scores, if not all."""


@dataclass(frozen=True)
class Corpus:
    """A loaded dataset."""

    tracks: Sequence[Track]
    kind: TargetKind = "label"
    label_kinds: Mapping[str, LabelKind] = field(default_factory=dict)
    """Selects each label's metadata field. A label that is not listed is a genre."""
    splits: Mapping[str, Callable[[], Split]] = field(default_factory=dict)
    """Its own splits, by name. "10fold" and "artist" need no entry."""
    default_split: str = "10fold"
    plain_folds: bool = False
    """True if published ten-fold scores let copies of one recording fall in different folds."""
    find_artists: Callable[[], Sequence[str]] | None = None
    """Each track's artist, if that takes a download. Only the "artist" split calls it."""


class Dataset(ABC):
    """Finds tracks and their targets."""

    @abstractmethod
    def load(self, data: Path | None, progress: Progress) -> Corpus:
        """`data` is the user's `--data`, if given."""


# Registration


@dataclass(frozen=True, kw_only=True)
class Spec:
    """Describes a plugin without importing it."""

    name: str
    target: str
    """The class, as "package.module:Class"."""
    description: str = ""


@dataclass(frozen=True, kw_only=True)
class FeatureSpec(Spec):
    revision: int = 1
    """Raise it when the frames change, and keep a spec for each older revision: taggers name theirs."""


@dataclass(frozen=True, kw_only=True)
class ModelSpec(Spec):
    role: Role


@dataclass(frozen=True, kw_only=True)
class DatasetSpec(Spec):
    credit: str = ""
    """Who made the data, and on what terms."""


@dataclass(frozen=True, kw_only=True)
class DownloadSpec(Spec):
    """For `audiotag pull NAME`. The target is a function (name, source: Path | None, progress) -> Path."""


@dataclass(frozen=True, kw_only=True)
class TaggerSpec:
    """A tagger file that ships with a plugin."""

    name: str
    path: Path


hookimpl = pluggy.HookimplMarker("audiotag")
_hookspec = pluggy.HookspecMarker("audiotag")


class Hooks:
    """What an entry-point module may define, each under `@hookimpl`."""

    @_hookspec
    def audiotag_features(self) -> list[FeatureSpec]:
        raise NotImplementedError

    @_hookspec
    def audiotag_models(self) -> list[ModelSpec]:
        raise NotImplementedError

    @_hookspec
    def audiotag_datasets(self) -> list[DatasetSpec]:
        raise NotImplementedError

    @_hookspec
    def audiotag_downloads(self) -> list[DownloadSpec]:
        raise NotImplementedError

    @_hookspec
    def audiotag_taggers(self) -> list[TaggerSpec]:
        raise NotImplementedError
