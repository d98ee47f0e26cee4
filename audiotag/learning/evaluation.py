"""`evaluate`: scores a recipe on tracks that it did not learn from, or a finished tagger on a dataset."""

import itertools
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from audiotag import options
from audiotag.analysis.analyzer import Analyzer
from audiotag.errors import AudiotagError, FileError, UsageError, log
from audiotag.learning import metrics, splits
from audiotag.learning.examples import TRAINING_WINDOWS, Examples, load_corpus
from audiotag.learning.fitting import accept_unless_vetoed, fit_head
from audiotag.learning.labels import MIN_TRACKS_PER_LABEL, Vocabulary, label_key, name_some
from audiotag.learning.metrics import Predictions
from audiotag.learning.recipe import Recipe
from audiotag.learning.tagger import Tagger, load_tagger
from audiotag.learning.vectors import Segment
from audiotag.plugin import Corpus, Progress, Split, no_progress


@dataclass(frozen=True)
class Evaluation:
    """The result of `evaluate`."""

    dataset: str
    split: str
    subject: str
    """The recipe or tagger, as command-line options."""
    labels: Sequence[str]
    folds: Sequence[Predictions]
    failed: Sequence[FileError]

    @property
    def pooled(self) -> Predictions:
        """The test tracks of all folds."""
        return Predictions.join(self.folds)

    @property
    def scores(self) -> dict[str, float]:
        """Each score's mean over the folds and, as `NAME_std`, its spread."""
        return metrics.across_folds([fold.overall() for fold in self.folds])

    def label_records(self) -> list[dict[str, Any]]:
        """Each label's scores on the pooled test tracks."""
        pairs = zip(self.labels, self.pooled.by_label(), strict=True)
        return [{"label": label, **metrics.for_json(scores)} for label, scores in pairs]

    def to_json(self) -> list[dict[str, Any]]:
        """One object for each fold, if there are several; one for each label; and the overall one."""
        pooled = self.pooled
        folds = [
            {"fold": number, "tracks": len(fold.targets), **metrics.for_json(fold.overall())}
            for number, fold in enumerate(self.folds if len(self.folds) > 1 else [], 1)
        ]
        overall: dict[str, Any] = {
            "dataset": self.dataset,
            "split": self.split,
            **metrics.for_json(self.scores),
        }
        overall |= {"tracks": len(pooled.targets), "options": self.subject, "labels": list(self.labels)}
        if pooled.kind == "label":
            overall["confusion"] = pooled.confusion().tolist()
        return [*folds, *self.label_records(), overall]


def evaluate(
    dataset: str,
    data: str | os.PathLike[str] | None = None,
    *,
    features: Sequence[str] = (),
    models: Sequence[str] = (),
    summary: str | Sequence[str] | None = None,
    segment: Segment = None,
    tagger: Tagger | str | os.PathLike[str] | None = None,
    split: str | None = None,
    seed: int = 0,
    jobs: int | None = None,
    cluster: str | None = None,
    progress: Progress = no_progress,
    max_folds: int | None = None,
    corpus: Corpus | None = None,
) -> Evaluation:
    """Train the recipe afresh in each fold of `split` and score it; or score `tagger` as it is.

    `split` defaults to the dataset's own. `max_folds` stops after that many folds, for a quick estimate.
    `corpus` is the dataset, if the caller has loaded it already.
    """
    if tagger is None:
        subject: Recipe | Tagger = Recipe.parse(features, models, summary, segment)
    elif features or models or summary or segment:
        raise UsageError("a tagger has its own recipe: drop --feature, --model, --summary and --segment")
    else:
        subject = tagger if isinstance(tagger, Tagger) else load_tagger(tagger)
    name = options.split(dataset)[0]
    if isinstance(subject, Tagger) and name in subject.info.get("published_datasets", ()):
        raise UsageError(
            f"tagger {subject.name} learnt from {name}, so no copy of that set can test it; "
            "drop --tagger to score a recipe by cross-validation"
        )
    corpus = corpus or load_corpus(dataset, data, progress)
    if corpus.kind == "samples":
        raise UsageError(f"dataset {name} lists samples, not labels; use evaluate_matching")
    split = (split or corpus.default_split).lower()
    if split not in (choices := [*corpus.splits, *splits.N_FOLDS]):
        raise UsageError(f"dataset {name} has no split {split!r}; its splits: {', '.join(choices)}")
    published = corpus.splits[split]() if split in corpus.splits else None
    if published and published.labels is not None:
        corpus = _keep_labels(corpus, published.labels)
    used = subject.features if isinstance(subject, Tagger) else subject.vectorizer.features
    with Analyzer(used, jobs, cluster, TRAINING_WINDOWS) as analyzer:
        examples = Examples(analyzer)
        if isinstance(subject, Tagger):
            labels, folds = _score_tagger(subject, corpus, published, examples, progress)
            return Evaluation(
                name,
                split if published else "all",
                f"--tagger {subject.name}",
                labels,
                folds,
                examples.failed,
            )
        rng = np.random.default_rng(seed)
        labels, folds = _cross_validate(
            subject, corpus, published or split, examples, max_folds, rng, progress
        )
        return Evaluation(name, split, str(subject), labels, folds, examples.failed)


def _keep_labels(corpus: Corpus, labels: Iterable[str]) -> Corpus:
    keys = set(map(label_key, labels))
    tracks = [
        replace(track, labels={name: n for name, n in track.labels.items() if label_key(name) in keys})
        for track in corpus.tracks
    ]
    return replace(corpus, tracks=tracks)


def _cross_validate(
    recipe: Recipe,
    corpus: Corpus,
    split: Split | str,
    examples: Examples,
    max_folds: int | None,
    rng: np.random.Generator,
    progress: Progress,
) -> tuple[list[str], list[Predictions]]:
    vocabulary = Vocabulary.of(corpus, min_tracks=MIN_TRACKS_PER_LABEL)
    targets = vocabulary.targets(corpus.tracks)
    positions = vocabulary.usable(targets)
    if isinstance(split, Split):
        positions = np.intersect1d(positions, [*split.train, *split.valid, *split.test]).astype(int)
    vocabulary.check_learnable(targets[positions])
    named = _artists(corpus) if split == "artist" else [track.artist for track in corpus.tracks]
    artists = named if split == "artist" else [""] * len(corpus.tracks)
    examples.gather(corpus, positions.tolist(), recipe.vectorizer, progress)
    targets = targets[examples.positions]
    vocabulary.check_learnable(targets)

    plain = corpus.plain_folds and split != "artist"
    audio_ids = list(map(str, examples.positions)) if plain else examples.audio_ids
    links = splits.Links(audio_ids, [artists[position] for position in examples.positions])
    known = splits.Links(examples.audio_ids, [named[position] for position in examples.positions])
    if isinstance(split, Split):
        folds = [splits.given_fold(split, examples.positions, targets, links, rng)]
    else:
        folds = splits.cross_validation(splits.N_FOLDS[split], targets, links, rng)[:max_folds]
    predictions: list[Predictions] = []
    for training, held_outs, test in folds:
        progress("Training", len(predictions), len(folds))
        head, _ = fit_head(
            recipe, examples, training, targets[training], vocabulary, held_outs, rng, known.take(training)
        )
        rows = examples.rows(head.vectorizer, test)
        probabilities = head.probabilities(rows.values, rows.track_of_row)
        outputs = head.with_guard(probabilities, rows.values, rows.track_of_row)
        accepted = accept_unless_vetoed(outputs, head.output_labels)[:, : len(head.labels)]
        predictions.append(Predictions(head.kind, targets[test], probabilities, accepted))
    return [label.name for label in vocabulary.labels], predictions


def _artists(corpus: Corpus) -> Sequence[str]:
    artists = corpus.find_artists() if corpus.find_artists else [track.artist for track in corpus.tracks]
    if not any(artists):
        raise UsageError("this dataset names no artists, so it cannot be split by them; use --split 10fold")
    if unknown := sum(not artist for artist in artists):
        log.info("Tracks that name no artist, and are dealt singly: %d", unknown)
    return artists


def _score_tagger(
    tagger: Tagger, corpus: Corpus, split: Split | None, examples: Examples, progress: Progress
) -> tuple[list[str], list[Predictions]]:
    """On the labels that the tagger and the dataset share, and the tracks that it never learnt from."""
    known = {label_key(label.name): i for i, label in enumerate(tagger.labels) if label.kind != "veto"}
    theirs = [label.name for label in Vocabulary.of(corpus).labels]
    unknown = [name for name in theirs if label_key(name) not in known]
    if len(theirs) - len(unknown) < (2 if corpus.kind == "label" else 1):
        raise AudiotagError(
            f"tagger {tagger.name} knows too few of this dataset's labels: {name_some(theirs)}"
        )
    if unknown:
        log.warning("Left out labels that tagger %s lacks: %s", tagger.name, name_some(unknown))
    corpus = _keep_labels(corpus, known)
    vocabulary = Vocabulary.of(corpus)
    targets = vocabulary.targets(corpus.tracks)
    positions = np.intersect1d(vocabulary.usable(targets), split.test if split else range(len(targets)))

    trained_on = set(tagger.trained_on)
    analyses = examples.hear(corpus, positions.tolist(), progress)
    outputs = [tagger.predict([heard.frames]) for heard in analyses if heard.audio_id not in trained_on]
    fresh = list(itertools.compress(examples.positions, (i not in trained_on for i in examples.audio_ids)))
    if not fresh:
        raise AudiotagError(
            f"tagger {tagger.name} was trained on every one of these tracks, so none can test it; "
            "drop --tagger to score a recipe by cross-validation"
        )
    if len(fresh) < len(examples.positions):
        log.info("Left out tracks that it was trained on: %d", len(examples.positions) - len(fresh))
    everything = np.concatenate(outputs)
    accepted = accept_unless_vetoed(everything, tagger.labels)
    columns = [known[label_key(label.name)] for label in vocabulary.labels]
    probabilities = everything[:, columns]
    if corpus.kind == "frequency":  # what the shared labels leave over is the virtual tag's share
        rest = np.maximum(1 - probabilities.sum(axis=1, keepdims=True), 0)
        probabilities = np.hstack([probabilities, rest])
        probabilities /= probabilities.sum(axis=1, keepdims=True)
    predictions = Predictions(corpus.kind, targets[fresh], probabilities, accepted[:, columns])
    return [label.name for label in vocabulary.labels], [predictions]
