"""Stage 5: fit the default tagger on the built-in network, and print its table for the model card."""

import argparse
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from audiotag import registry
from audiotag.audio.decode import Source
from audiotag.dsp.probability import from_scores
from audiotag.learning.calibration import NEVER
from audiotag.learning.tagger import Head, Label, Tagger
from audiotag.learning.vectors import Vectorizer

from . import heads, hearing
from . import vocabulary as words
from .corpus import artist_key, without_gtzan_artists
from .export import MSD_TAGS, MTT_TAGS, NOT_MUSIC
from .labelled import HUMAN_SOURCES, Labelled, labelled_clips

GENRE_PENALTY, TAG_PENALTY = 60.0, 300.0
TEACHER_TRUST = 6  # the teachers' predicted tags are penalised so many times less than the hidden layer
LESSER_GENRE = 0.8  # the target for all but a track's likeliest genre
RELATED_IMPORTANCE = 0.5  # the sources often name only one of two close genres
GENRE_FLOOR, RELATED_PRECISION, EXACT_PRECISION = 0.4, 0.85, 0.6
TAG_FLOOR = 0.5
VOICE_PRECISION, MOOD_PRECISION, TEACHER_PRECISION = 0.9, 0.75, 0.8


@dataclass
class Fitted:
    """One label, and how it did on held-out artists."""

    label: Label
    weights: np.ndarray
    bias: float
    scores: np.ndarray
    truth: np.ndarray
    checked_against: str

    def row(self) -> str:
        accepted = self.scores >= self.label.threshold
        figures = f"{self.truth[accepted].mean():.2f} | {accepted[self.truth].mean():.2f}"
        return f"| {self.label.name} | {self.label.threshold:.2f} | {figures} | {self.truth.sum()} | {self.checked_against} |"


def fit_labels(items, rows, targets, importance, strength) -> tuple[heads.Linear, np.ndarray]:
    """The fit on everything, and the held-out probabilities."""
    penalty = np.full(rows.shape[1], strength)
    penalty[MSD_TAGS.start : MTT_TAGS.stop] /= TEACHER_TRUST
    importance = importance * np.array([[item.weight] for item in items])
    artists = [artist_key(item.clip.artist) for item in items]
    return heads.fit(rows, targets, importance, penalty), heads.held_out(
        rows, targets, importance, penalty, artists
    )


def select(items: list[Labelled], rows: np.ndarray, wanted) -> tuple[list[Labelled], np.ndarray]:
    kept = [index for index, item in enumerate(items) if wanted(item)]
    return [items[index] for index in kept], rows[kept]


def genre_tables(items: list[Labelled]) -> tuple[np.ndarray, np.ndarray]:
    """By clip and genre: whether the clip has it, and whether it has one of the same family."""
    exact = np.array([[genre in item.genres for genre in words.GENRES] for item in items])
    kin = np.array([[a in words.FAMILY_OF[b] for a in words.GENRES] for b in words.GENRES])
    return exact, exact @ kin


def fit_genres(items: list[Labelled], rows: np.ndarray) -> list[Fitted]:
    items, rows = select(items, rows, lambda item: item.genres)
    exact, related = genre_tables(items)
    surest = [
        [g in (item.genres[0], words.PARENT.get(item.genres[0])) for g in words.GENRES] for item in items
    ]
    targets = np.where(surest, 1, exact * LESSER_GENRE)
    importance = np.where(related & ~exact, RELATED_IMPORTANCE, 1)
    linear, scores = fit_labels(items, rows, targets, importance, GENRE_PENALTY)
    weights = np.array([item.weight for item in items])
    human = np.array([item.clip.source in HUMAN_SOURCES for item in items])
    fitted = []
    for at, genre in enumerate(words.GENRES):
        demands = (related[:, at], RELATED_PRECISION), (exact[:, at], EXACT_PRECISION)
        label = Label(genre, "genre", heads.threshold(scores[:, at], weights, GENRE_FLOOR, *demands))
        people = sum(human[i] and surest[i][at] for i in range(len(items)))
        basis = f"people ({people}) and model" if people else "model"
        fitted.append(
            Fitted(label, linear.weights[:, at], linear.bias[at], scores[:, at], exact[:, at], basis)
        )
    report_first_genre(items, scores, np.array([each.label.threshold for each in fitted]), related)
    return fitted


def report_first_genre(items, scores, thresholds, related) -> None:
    accepted = np.where(scores >= thresholds, scores, 0)
    answered, right = accepted.any(axis=1), related[np.arange(len(items)), accepted.argmax(axis=1)]
    sources = np.array([item.clip.source for item in items])
    print("| Source | Clips | Answered | First genre right |\n|---|---|---|---|")
    for source in dict.fromkeys(sources):
        among = sources == source
        print(
            f"| {source} | {among.sum()} | {answered[among].mean():.1%} | {right[among & answered].mean():.1%} |"
        )


def fit_tags(items, rows, names, kind, given, precision, basis) -> list[Fitted]:
    """`given` returns a clip's tags, or nothing if they are unknown."""
    items, rows = select(items, rows, given)
    truth = np.array([[name in given(item) for name in names] for item in items])
    linear, scores = fit_labels(items, rows, truth, np.ones(truth.shape), TAG_PENALTY)
    fitted = []
    for at, name in enumerate(names):
        cut = heads.threshold(scores[:, at], np.ones(len(items)), TAG_FLOOR, (truth[:, at], precision))
        fitted.append(
            Fitted(
                Label(name, kind, cut),
                linear.weights[:, at],
                linear.bias[at],
                scores[:, at],
                truth[:, at],
                basis,
            )
        )
    return fitted


def fit_teacher_tags(rows: np.ndarray, teacher_logits: np.ndarray) -> list[Fitted]:
    """Scale the network's own guess at each tag, on clips that it never saw, to the teachers' verdict."""
    fitted = []
    for name, (outputs, meant_from) in words.TEACHER_TAGS.items():
        mix = np.isin(words.TEACHER_OUTPUTS, outputs.split(",")) / len(outputs.split(","))
        weights = np.zeros(rows.shape[1])
        weights[MSD_TAGS.start : MTT_TAGS.stop] = mix
        truth = from_scores(teacher_logits @ mix, "presence") >= meant_from
        guesses = (rows @ weights)[:, None]
        curve = heads.fit(guesses, truth[:, None], np.ones(guesses.shape), 0.05)
        scores = curve.probabilities(guesses)[:, 0]
        cut = heads.threshold(scores, np.ones(len(rows)), TAG_FLOOR, (truth, TEACHER_PRECISION))
        label = Label(name, "mood" if name in words.TEACHER_MOODS else "other", cut)
        fitted.append(Fitted(label, weights * curve.weights[0], curve.bias[0], scores, truth, "teachers"))
    return fitted


def head(vectorizer: Vectorizer, labels: list[Label], weights: list[np.ndarray], bias: list[float]) -> Head:
    state = {"weights": np.float32(weights).T, "bias": np.float32(bias)}
    return Head(vectorizer, registry.model("logistic"), state, "presence", labels)


def audio_id(item: Labelled) -> str:
    with Source(item.clip.path) as source:
        return source.identity()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("music", "gtzan", "teachers", "work", "output"):
        parser.add_argument(f"--{name}", type=Path, required=True)
    args = parser.parse_args()
    feature = registry.feature("convnet")
    items = labelled_clips(args.music, args.gtzan)
    clips = [item.clip for item in items]
    rows = hearing.network_means(feature.impl, clips, args.work)
    taught = {
        clip
        for clip in without_gtzan_artists(clips, args.gtzan)
        if clip.source != "gtzan" and not clip.is_validation
    }
    unseen, unseen_rows = select(items, rows, lambda item: item.clip not in taught)
    verdicts = hearing.teacher_logits(args.teachers, [item.clip for item in unseen], args.work)
    voices = list(words.VOICES.values())
    fitted = [
        *fit_genres(items, rows),
        *fit_tags(
            items,
            rows,
            voices,
            "other",
            lambda item: [item.voice] if item.voice else [],
            VOICE_PRECISION,
            "model",
        ),
        *fit_tags(items, rows, list(words.MOODS), "mood", lambda item: item.moods, MOOD_PRECISION, "people"),
        *fit_teacher_tags(unseen_rows, verdicts),
    ]
    print("\nDropped as unreliable:", [each.label.name for each in fitted if each.label.threshold == NEVER])
    fitted = [each for each in fitted if each.label.threshold != NEVER]
    print("\n| Label | Threshold | Precision | Recall | Clips | Checked against |\n|---|---|---|---|---|---|")
    print("\n".join(each.row() for each in fitted))

    vectorizer = Vectorizer.build([feature])
    labels = [each.label for each in fitted]
    names = {label.name for label in labels}
    Tagger(
        "default",
        [
            head(vectorizer, labels, [each.weights for each in fitted], [each.bias for each in fitted]),
            head(vectorizer, [Label(words.NOT_MUSIC, "veto")], [np.eye(rows.shape[1])[NOT_MUSIC]], [0]),
        ],
        exclusive=[group for every in words.EXCLUSIVE if len(group := [n for n in every if n in names]) > 1],
        info={"description": "Genres, moods, voices and instruments; silent when unsure"},
        trained_on=sorted({audio_id(item) for item in items if item.genres or item.moods}),
    ).save(args.output)


if __name__ == "__main__":
    main()
