"""Stage 5: fit the default tagger on the built-in network, and print the model card's tables."""

import argparse
from dataclasses import replace
from itertools import compress
from pathlib import Path

import numpy as np

from audiotag import registry
from audiotag.audio.decode import Source
from audiotag.learning.calibration import NEVER
from audiotag.learning.tagger import Head, Label, Tagger
from audiotag.learning.vectors import Vectorizer

from . import fitting, hearing
from . import vocabulary as words
from .corpus import without_gtzan_artists
from .export import NOT_MUSIC
from .fitting import Fitted, Heard
from .labelled import Labelled, labelled_clips

CODED_SHARE = 10  # one clip in so many


def refined(heard: Heard, teachers: Path, work: Path) -> Heard:
    """With the genres that the teachers add. They hear only the clips that the network finds plausible."""
    items = [replace(item, genres=[*item.genres]) for item in heard.items]
    for genre, (neighbours, output, meant_from) in words.REFINED.items():
        _, plausible = fitting.teachers_mean(heard.rows[:, fitting.GUESSED_TAGS], output, meant_from / 3)
        asked = [i for i in compress(items, plausible) if neighbours & {*i.genres} and genre not in i.genres]
        logits = hearing.teacher_logits(teachers, [item.clip for item in asked], work)
        for item in compress(asked, fitting.teachers_mean(logits, output, meant_from)[1]):
            item.genres.append(genre)
    return replace(heard, items=items)


def print_first_genre(heard: Heard, genres: list[Fitted]) -> None:
    accepted = np.array([np.where(each.scores >= each.label.threshold, each.scores, 0) for each in genres]).T
    answered = accepted.any(axis=1)
    right = fitting.related_genres(heard)[np.arange(len(accepted)), accepted.argmax(axis=1)]
    sources = np.array([item.clip.source for item in heard.items])
    print("| Source | Clips | Answered | First genre right |\n|---|---|---|---|")
    for source, among in {**{name: sources == name for name in sources}, "all": sources != ""}.items():
        shares = answered[among].mean(), right[among & answered].mean()
        print(f"| {source} | {among.sum()} | {shares[0]:.1%} | {shares[1]:.1%} |")


def print_labels(fitted: list[Fitted]) -> None:
    print("\n| Label | Threshold | Precision | Recall | Clips | Checked against |\n|---|---|---|---|---|---|")
    for each in fitted:
        accepted = (each.scores >= each.label.threshold) & each.known
        figures = (each.label.threshold, each.truth[accepted].mean(), accepted[each.truth].mean())
        cells = (
            each.label.name,
            *(f"{figure:.2f}" for figure in figures),
            each.truth.sum(),
            each.checked_against,
        )
        print("|", " | ".join(map(str, cells)), "|")


def audio_id(item: Labelled) -> str:
    with Source(item.clip.path) as source:
        return source.identity()


def assemble(vectorizer: Vectorizer, fitted: list[Fitted], veto: Label, items: list[Labelled]) -> Tagger:
    """The veto has a head of its own, so that users' taggers can inherit it."""

    def head(labels: list[Label], weights: list[np.ndarray], bias: list[float]) -> Head:
        state = {"weights": np.float32(weights).T, "bias": np.float32(bias)}
        return Head(vectorizer, registry.model("logistic"), state, "presence", labels)

    labels = [each.label for each in fitted]
    groups = ([label.name for label in labels if label.name in group] for group in words.EXCLUSIVE)
    return Tagger(
        "default",
        [
            head(labels, [each.weights for each in fitted], [each.bias for each in fitted]),
            head([veto], [np.eye(len(fitted[0].weights))[NOT_MUSIC]], [0]),
        ],
        exclusive=[group for group in groups if len(group) > 1],
        info={
            "description": "Genres, moods, voices and instruments; silent when unsure",
            "published_datasets": ["gtzan"],
        },
        trained_on=sorted({audio_id(item) for item in items if item.genres or item.quadrant}),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("music", "gtzan", "teachers", "work", "output"):
        parser.add_argument(f"--{name}", type=Path, required=True)
    args = parser.parse_args()
    feature = registry.feature("convnet")
    items = labelled_clips(args.music, args.gtzan)
    clips = [item.clip for item in items]
    rows = hearing.network_means(feature.impl, clips, args.work)
    shifts = hearing.coded_means(feature.impl, clips[::CODED_SHARE], args.work) - rows[::CODED_SHARE]
    heard = Heard(items, rows, shifts)
    eligible = set(without_gtzan_artists(clips, args.gtzan))
    unseen = heard.where(
        lambda item: item.clip not in eligible or item.clip.source == "gtzan" or item.clip.is_validation
    )
    logits = hearing.teacher_logits(args.teachers, [item.clip for item in unseen.items], args.work)

    with_genres = heard.where(lambda item: item.genres)
    genres = fitting.fit_genres(refined(with_genres, args.teachers, args.work))
    fitted = [
        *genres,
        *fitting.fit_voices(heard.where(lambda item: item.voice)),
        *fitting.fit_moods(heard.where(lambda item: item.quadrant)),
        *fitting.fit_teacher_tags(unseen, logits),
    ]
    reliable = [each for each in fitted if each.label.threshold != NEVER]
    print_first_genre(with_genres, genres)
    print_labels(reliable)
    print("\nLeft out as unreliable:", *(each.label.name for each in fitted if each.label.threshold == NEVER))
    music = unseen.where(lambda item: item.genres)  # the rest include spoken word and noise art
    veto = fitting.fit_veto(music)
    print(f"{veto.name}: from {veto.threshold:.3f}, by {len(music.items)} clips of music")
    assemble(Vectorizer.build([feature]), reliable, veto, items).save(args.output)


if __name__ == "__main__":
    main()
