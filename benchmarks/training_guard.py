"""How often a single-label tagger answers, with and without its guard, when genres are left out of GTZAN.

Taggers learn from the filtered split's training clips, and hear its validation clips. Those of
all ten genres also hear each further folder. There, a clip under a GTZAN genre's name counts as learnt.
"""

import argparse
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from audiotag.analysis.analyzer import Analyzer
from audiotag.audio.scan import scan
from audiotag.learning import splits
from audiotag.learning.examples import TRAINING_WINDOWS, Examples, load_corpus
from audiotag.learning.fitting import accept, accept_unless_vetoed, fit_head
from audiotag.learning.labels import Vocabulary, label_key
from audiotag.learning.recipe import Recipe
from audiotag.plugin import Track, no_progress

SIZES = (2, 5, 9, 10)
DRAWS = 10


def answers(recipe, examples, corpus, genres, training, heard, artists, rng):
    """Train on `genres` alone. -> for each of `heard`, its label without the guard and with it, or ""."""
    training = np.array([i for i in training if set(corpus.tracks[i].labels) <= set(genres)])
    tracks = [corpus.tracks[i] for i in training]
    vocabulary = Vocabulary.of(replace(corpus, tracks=tracks))
    targets = vocabulary.targets(tracks)
    links = splits.Links([examples.audio_ids[i] for i in training], [t.artist * artists for t in tracks])
    held_outs = splits.hold_out(targets, links, rng)
    head, _ = fit_head(recipe, examples, training, targets, vocabulary, held_outs, rng, links)
    rows = examples.rows(head.vectorizer, heard)
    outputs = head.outputs(rows.values, rows.track_of_row)
    names = np.array([label.name for label in head.labels])
    both = accept(outputs, head.labels), accept_unless_vetoed(outputs, head.output_labels)[:, : len(names)]
    return np.column_stack([np.where(each.any(axis=1), names[each.argmax(axis=1)], "") for each in both])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gtzan", type=Path)
    parser.add_argument("folders", type=Path, nargs="*")
    parser.add_argument("--feature", action="append", default=[])
    parser.add_argument("--no-artists", action="store_true", help="train as if the clips named none")
    args = parser.parse_args()
    recipe, corpus = Recipe.parse(args.feature), load_corpus("gtzan", args.gtzan, no_progress)
    split, genres = corpus.splits["filtered"](), [label.name for label in Vocabulary.of(corpus).labels]
    parts = {"training": split.train, "GTZAN": split.valid}
    tracks = {name: [corpus.tracks[i] for i in part] for name, part in parts.items()}
    spelt = {label_key(genre): genre for genre in genres}
    for folder in args.folders:
        paths = [Path(path) for path in scan([folder]) if isinstance(path, str)]
        tracks[folder.name] = [Track(p, {spelt.get(label_key(p.parent.name), "other"): 1}) for p in paths]
    listed = [(name, track) for name, part in tracks.items() for track in part]

    results = defaultdict(list)
    with Analyzer(recipe.vectorizer.features, None, None, TRAINING_WINDOWS) as analyzer:
        examples = Examples(analyzer)
        corpus = replace(corpus, tracks=[track for _, track in listed])
        examples.gather(corpus, range(len(listed)), recipe.vectorizer, no_progress)
        corpus = replace(corpus, tracks=[corpus.tracks[i] for i in examples.positions])
        sources = np.array([listed[i][0] for i in examples.positions])
        training = np.flatnonzero(sources == "training")
        rng = np.random.default_rng(0)
        order = rng.permutation(genres)
        for known in (np.roll(order, turn)[:size] for size in SIZES for turn in range(DRAWS)):
            heard = np.flatnonzero(sources != "training" if len(known) == len(genres) else sources == "GTZAN")
            said = answers(recipe, examples, corpus, known, training, heard, not args.no_artists, rng)
            for track, pair in zip(heard, said, strict=True):
                (truth,) = corpus.tracks[track].labels
                key = len(known), str(sources[track]), "learnt" if truth in known else "unlearnt"
                results[key].append([pair != "", pair == truth])
    print("| Genres | Clips | Genre | Trials | Answered, unguarded | guarded | Right, unguarded | guarded |")
    for key, outcomes in sorted(results.items()):
        answered, right = np.sum(outcomes, axis=0)
        shares = [*answered / len(outcomes), *right / np.maximum(answered, 1)]
        print("", *key, len(outcomes), *(f"{share:.1%}" for share in shares), "", sep=" | ")


if __name__ == "__main__":
    main()
