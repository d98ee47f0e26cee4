"""Each kind of label: its targets, its weights, and its threshold from held-out artists."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from audiotag.dsp.probability import from_scores, log_odds
from audiotag.learning.tagger import Label
from audiotag.plugin import LabelKind

from . import heads
from . import vocabulary as words
from .corpus import artist_key
from .export import GUESSED_TAGS, NOT_MUSIC
from .labelled import HUMAN_SOURCES, TABLED_SOURCES, Labelled

GENRE_PENALTY, TAG_PENALTY, CURVE_PENALTY = 60.0, 300.0, 0.05
TEACHER_TRUST = 15  # the guesses at the teachers' tags are penalised so many times less than the rest
SHIFT_PENALTY = 1000.0  # for weights that let lossy coding change a score; the sources differ in codec
NAMESAKE_SHARE = 0.3  # of a genre's score, from the teachers' tags of the same name alone
LESSER_GENRE = 0.8  # the target for all but a track's likeliest genre
RELATED_IMPORTANCE = 0.5  # the sources often name only one of two close genres
RARE_BOOST = 0.4  # a rare genre's clips count for more, by this power of its rarity
GENRE_FLOOR, RELATED_PRECISION, EXACT_PRECISION = 0.45, 0.75, 0.55
VOICE_FLOOR, VOICE_PRECISION, MOOD_PRECISION = 0.7, 0.9, 0.75
TEACHER_FLOOR, TEACHER_PRECISION = 0.5, 0.8
MUSIC_SILENCED, VETO_CEILING = 0.001, 0.04


@dataclass(frozen=True)
class Heard:
    """Clips, and the network's mean frame for each."""

    items: list[Labelled]
    rows: np.ndarray
    shifts: np.ndarray
    """How far lossy coding moved the mean frames of some clips."""

    def where(self, wanted: Callable[[Labelled], object]) -> Heard:
        kept = [index for index, item in enumerate(self.items) if wanted(item)]
        return Heard([self.items[index] for index in kept], self.rows[kept], self.shifts)

    @property
    def weights(self) -> np.ndarray:
        return np.array([item.weight for item in self.items])

    @property
    def artists(self) -> list[str]:
        return [artist_key(item.clip.artist) for item in self.items]


@dataclass(frozen=True)
class Fitted:
    """One label's linear model, and its scores and the truth on held-out artists."""

    weights: np.ndarray
    bias: float
    scores: np.ndarray
    truth: np.ndarray
    known: np.ndarray | bool = True
    """The clips for which the truth is known."""
    label: Label | None = None
    checked_against: str = ""

    def named(self, name: str, kind: LabelKind, threshold: float, checked_against: str) -> Fitted:
        return replace(self, label=Label(name, kind, threshold), checked_against=checked_against)


def fit_columns(heard: Heard, targets: np.ndarray, strength: float, importance=1.0) -> list[Fitted]:
    ridge = strength * (heard.rows.std(axis=0) + 0.01) ** 2
    ridge[GUESSED_TAGS] /= TEACHER_TRUST
    penalty = np.diag(ridge) + SHIFT_PENALTY * heard.shifts.T @ heard.shifts / len(heard.shifts)
    problem = heard.rows, targets, np.ones(targets.shape) * importance * heard.weights[:, None], penalty
    linear, scores = heads.fit(*problem), heads.held_out(*problem, heard.artists)
    return [
        Fitted(*column) for column in zip(linear.weights.T, linear.bias, scores.T, targets.T > 0, strict=True)
    ]


def with_namesakes(
    column: Fitted, genre: str, heard: Heard, target: np.ndarray, importance: np.ndarray
) -> Fitted:
    """Lean on the teachers' own idea of the genre, which owes nothing to the quirks of our sources."""
    word = words.TEACHER_WORDS.get(genre, genre.lower())
    used = GUESSED_TAGS.start + np.flatnonzero([tag.endswith(f":{word}") for tag in words.TEACHER_OUTPUTS])
    guesses = Heard(heard.items, heard.rows[:, used], heard.shifts[:, used])
    (plain,) = fit_columns(guesses, target[:, None], CURVE_PENALTY, importance[:, None])
    shares = np.array([1 - NAMESAKE_SHARE, NAMESAKE_SHARE])
    weights = shares[0] * column.weights
    weights[used] += shares[1] * plain.weights
    scores = from_scores(shares @ log_odds(np.stack([column.scores, plain.scores])), "presence")
    return replace(column, weights=weights, bias=shares @ [column.bias, plain.bias], scores=scores)


def teachers_mean(logits: np.ndarray, outputs: str, meant_from: float) -> tuple[np.ndarray, np.ndarray]:
    """-> the weights that average those outputs, and whether the teachers mean it of each clip."""
    mix = np.isin(words.TEACHER_OUTPUTS, outputs.split(",")) / len(outputs.split(","))
    return mix, from_scores(logits @ mix, "presence") >= meant_from


def related_genres(heard: Heard) -> np.ndarray:
    """By clip and genre: whether the clip has a genre of that family."""
    families = [{words.FAMILY_OF[genre] for genre in item.genres} for item in heard.items]
    return np.array([[words.FAMILY_OF[genre] in own for genre in words.GENRES] for own in families])


def fit_genres(heard: Heard) -> list[Fitted]:
    targets = np.zeros((len(heard.items), len(words.GENRES)))
    for row, item in zip(targets, heard.items, strict=True):
        for genre in item.genres:
            surest = genre in (item.genres[0], words.PARENT.get(item.genres[0]))
            row[words.GENRES.index(genre)] = 1 if surest else LESSER_GENRE
    related = related_genres(heard)
    broad = np.array([item.clip.source in TABLED_SOURCES for item in heard.items])
    unknown = related & (targets == 0) & broad[:, None]  # a source that has only "Rock" does not deny Punk
    counts = heard.weights @ targets
    boost = (2 * np.median(counts) / counts).clip(1) ** RARE_BOOST
    importance = np.select([targets > 0, unknown, related], [boost, 0, RELATED_IMPORTANCE], 1)
    columns = fit_columns(heard, targets, GENRE_PENALTY, importance)
    human = np.array([item.clip.source in HUMAN_SOURCES for item in heard.items])
    fitted = []
    by_genre = zip(words.GENRES, columns, related.T, targets.T, importance.T, ~unknown.T, strict=True)
    for genre, unblended, kin, target, weight, known in by_genre:
        column = with_namesakes(unblended, genre, heard, target, weight)
        demands = (kin[known], RELATED_PRECISION), (column.truth[known], EXACT_PRECISION)
        floor = words.GENRE_FLOORS.get(genre, GENRE_FLOOR)
        people = (human & (target == 1)).sum()
        basis = [f"people ({people})"] * bool(people) + ["model"] * bool(people < column.truth.sum())
        basis += ["teachers"] * (genre in words.REFINED)
        cut = heads.threshold(column.scores[known], heard.weights[known], floor, *demands)
        fitted.append(replace(column, known=known).named(genre, "genre", cut, ", ".join(basis)))
    return fitted


def fit_voices(heard: Heard) -> list[Fitted]:
    voices = list(words.VOICES.values())
    targets = np.array([[item.voice == voice for voice in voices] for item in heard.items])
    fitted = []
    for voice, column in zip(voices, fit_columns(heard, targets, TAG_PENALTY), strict=True):
        cut = heads.threshold(column.scores, heard.weights, VOICE_FLOOR, (column.truth, VOICE_PRECISION))
        fitted.append(column.named(voice, "other", cut, "model"))
    return fitted


def fit_moods(heard: Heard) -> list[Fitted]:
    targets = np.array(
        [[item.quadrant in among for among, _ in words.MOODS.values()] for item in heard.items]
    )
    fitted = []
    for mood, column in zip(words.MOODS, fit_columns(heard, targets, TAG_PENALTY), strict=True):
        cut = heads.threshold(
            column.scores, heard.weights, words.MOODS[mood][1], (column.truth, MOOD_PRECISION)
        )
        fitted.append(column.named(mood, "mood", cut, "people"))
    return fitted


def fit_teacher_tags(heard: Heard, logits: np.ndarray) -> list[Fitted]:
    """Scale the network's own guess at each tag to the teachers' verdict."""
    fitted = []
    for name, meaning in words.TEACHER_TAGS.items():
        weights = np.zeros(heard.rows.shape[1])
        weights[GUESSED_TAGS], truth = teachers_mean(logits, *meaning)
        guesses = Heard(heard.items, heard.rows @ weights[:, None], shifts=np.zeros((1, 1)))
        (curve,) = fit_columns(guesses, truth[:, None], CURVE_PENALTY)
        cut = heads.threshold(curve.scores, heard.weights, TEACHER_FLOOR, (truth, TEACHER_PRECISION))
        kind = "mood" if name in words.TEACHER_MOODS else "other"
        fitted.append(replace(curve, weights=weights * curve.weights).named(name, kind, cut, "teachers"))
    return fitted


def fit_veto(music: Heard) -> Label:
    """As eager as it can be while it silences only MUSIC_SILENCED of the music.

    A few tracks of rain or noise among the music can lift that quantile far, hence the ceiling.
    """
    scores = from_scores(music.rows[:, NOT_MUSIC], "presence")
    return Label(words.NOT_MUSIC, "veto", min(float(np.quantile(scores, 1 - MUSIC_SILENCED)), VETO_CEILING))
