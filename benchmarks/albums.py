"""What album agreement does to GTZAN's filtered test clips. Usage: albums.py GTZAN_FOLDER

One artist's clips stand for an album, and twelve random clips for a compilation under one album artist.
"""

import sys

import numpy as np

import audiotag
from audiotag.learning.examples import load_corpus
from audiotag.plugin import no_progress
from audiotag.tagging.albums import agree

THRESHOLD = 0.6

corpus = load_corpus("gtzan", sys.argv[1], no_progress)
test = sorted(corpus.splits["filtered"]().test)
evaluation = audiotag.evaluate("gtzan", corpus=corpus, split="filtered")
truth, scores = evaluation.pooled.targets.argmax(axis=1), evaluation.pooled.probabilities
assert [{evaluation.labels[label]} for label in truth] == [set(corpus.tracks[i].labels) for i in test]
artists = corpus.find_artists()
groupings = {
    "alone": np.arange(len(test)),
    "albums": np.array([artists[i] or str(i) for i in test]),
    "compilations": np.random.default_rng(0).permutation(len(test)) // 12,
}
for name, groups in groupings.items():
    agreed = scores.copy()
    for group in np.unique(groups):
        agreed[groups == group] = agree(scores[groups == group])
    right, answered = agreed.argmax(axis=1) == truth, agreed.max(axis=1) >= THRESHOLD
    print(f"{name:13} accuracy {right.mean():.1%}", end=", ")
    print(f"answered {answered.mean():.1%}, right there {right[answered].mean():.1%}")
