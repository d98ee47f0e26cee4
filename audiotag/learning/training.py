"""`train`: from a dataset to a saved tagger."""

import itertools
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from audiotag import home, options, registry
from audiotag.analysis.analyzer import Analyzer
from audiotag.errors import FileError, UsageError, log
from audiotag.learning import metrics, splits
from audiotag.learning.calibration import NEVER, WANTED_PRECISION
from audiotag.learning.examples import TRAINING_WINDOWS, Examples, load_corpus
from audiotag.learning.fitting import fit_head
from audiotag.learning.labels import MIN_TRACKS_PER_LABEL, Vocabulary, name_some
from audiotag.learning.recipe import Recipe
from audiotag.learning.tagger import SUFFIX, Tagger, tagger_paths
from audiotag.learning.vectors import Segment
from audiotag.learning.vetoes import inherited_vetoes
from audiotag.plugin import LabelKind, Progress, no_progress

NAME = re.compile(r"\w[\w.+-]{0,59}")


@dataclass(frozen=True)
class Training:
    """The result of `train`."""

    tagger: Tagger
    path: Path
    scores: dict[str, float]
    """On the held-out tracks. They also chose the settings, so `evaluate` is the fairer measure."""
    n_tracks: int
    failed: Sequence[FileError]


def train(
    dataset: str,
    data: str | os.PathLike[str] | None = None,
    *,
    features: Sequence[str] = (),
    models: Sequence[str] = (),
    summary: str | Sequence[str] | None = None,
    segment: Segment = None,
    kind: LabelKind | None = None,
    name: str | None = None,
    overwrite: bool = False,
    guard: bool = True,
    seed: int = 0,
    jobs: int | None = None,
    cluster: str | None = None,
    progress: Progress = no_progress,
) -> Training:
    """Learn from all of a dataset, and save the tagger as `name`: by default, the dataset's.

    A taken name gets a number, unless `overwrite` is set. `kind` overrides the kind of every label.
    Without `guard`, a single-label tagger takes music of any other label for the nearest one that it knows.
    """
    recipe = Recipe.parse(features, models, summary, segment)
    dataset_name = options.split(dataset)[0]
    if name is not None and not NAME.fullmatch(name):
        raise UsageError(f"a tagger's name is up to 60 letters, digits and . + - _, so not {name!r}")
    name = name or dataset_name
    if overwrite and name.casefold() in map(str.casefold, registry.installed().specs("tagger")):
        raise UsageError(f"{name!r} comes with a plugin and cannot be replaced; choose another --name")
    corpus = load_corpus(dataset, data, progress)
    if corpus.kind == "samples":
        raise UsageError(f"dataset {dataset_name} lists samples, not labels; it is for `evaluate` alone")
    everything = Vocabulary.of(corpus)
    everything.check_learnable(everything.targets(corpus.tracks))

    rng = np.random.default_rng(seed)
    with Analyzer(recipe.vectorizer.features, jobs, cluster, TRAINING_WINDOWS) as analyzer:
        examples = Examples(analyzer)
        examples.gather(corpus, range(len(corpus.tracks)), recipe.vectorizer, progress)
        heard = [corpus.tracks[position] for position in examples.positions]
        vocabulary = Vocabulary.of(replace(corpus, tracks=heard), kind, MIN_TRACKS_PER_LABEL)
        targets = vocabulary.targets(heard)
        tracks = vocabulary.usable(targets)
        targets = targets[tracks]
        links = splits.Links(examples.audio_ids, [track.artist for track in heard]).take(tracks)
        vocabulary.check_learnable(targets)
        held_outs = splits.hold_out(targets, links, rng)
        progress("Training", 0, 0)
        head, held_out = fit_head(
            recipe, examples, tracks, targets, vocabulary, held_outs, rng, links if guard else None
        )
        vetoes = inherited_vetoes(head, examples.frames(tracks), targets)

    if silent := [label.name for label in head.labels if label.threshold == NEVER]:
        log.warning(
            "Never right %.0f%% of the time on held-out tracks, so not reported without --threshold: %s",
            100 * WANTED_PRECISION[head.kind],
            name_some(silent),
        )
    scores = held_out.overall()
    info = {
        "dataset": dataset_name,
        "tracks": len(tracks),
        "recipe": str(recipe),
        "seed": seed,
        "scores": metrics.for_json(scores),
    }
    tagger = Tagger(name, [head, *vetoes], info=info, trained_on=sorted(set(links.audio_ids)))
    return Training(*_store(tagger, overwrite), scores, len(tracks), examples.failed)


def _store(tagger: Tagger, overwrite: bool) -> tuple[Tagger, Path]:
    folder = home.data_dir("taggers")
    taken = set() if overwrite else {name.casefold() for name in tagger_paths()}
    numbered = itertools.chain([tagger.name], (f"{tagger.name}-{number}" for number in itertools.count(2)))
    tagger = replace(tagger, name=next(name for name in numbered if name.casefold() not in taken))
    path = folder / f"{tagger.name}{SUFFIX}"
    tagger.save(path)
    return tagger, path
