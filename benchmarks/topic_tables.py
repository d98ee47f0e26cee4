"""Reprint Tables 1 and 2 of Johnson-Roberson and Sudderth, beside the paper's own figures.

    python benchmarks/topic_tables.py --gtzan DIR --samples DIR [--results FILE] [--rows NAME...] [--folds N]

The samples come from benchmarks/matching/make_queries.py. The CNN rows need `audiotag pull choi`. With
--results, each finished row is kept in FILE, and a later run computes only the rows that are missing.
"""

import argparse
import json
import shlex
import sys
import time
from fnmatch import fnmatch
from pathlib import Path
from typing import NamedTuple

import numpy as np

from audiotag import registry
from audiotag.learning.evaluation import evaluate
from audiotag.matching import evaluate_matching
from audiotag.matching.evaluation import average_precision
from audiotag.plugin import Corpus, no_progress

ALL_FOLDS = 10
RANDOM_REPETITIONS = 100
FEATURES = {
    "": [],
    "GFCC": ["gfcc"],
    "Scale": ["scale"],
    "GFCC + Scale": ["gfcc", "scale"],
    "Hypercolumns": ["convnet:net=choi,output=hypercolumns"],
    "CNN": ["convnet:net=choi"],
}
ENCODERS = {
    "Random": [],
    "Mean": [],
    "GaussLDA-10": ["gaussian-lda:topics=10"],
    "GaussLDA-50": ["gaussian-lda"],
    "GaussHDP-100": ["gaussian-hdp"],
    "GaussLDA-50, no roots": ["gaussian-lda:roots=false"],
    "GaussHDP-100, no roots": ["gaussian-hdp:roots=false"],
    "K-means": ["kmeans"],
    "K-means + LDA-50": ["kmeans", "lda"],
}


class Row(NamedTuple):
    model: str
    feature: str
    paper_accuracy: str
    paper_map: str

    @property
    def name(self) -> str:
        return f"{self.model}/{self.feature}"


ROWS = [
    Row("Random", "", "11.29 (2.13)", "4.07 (1.30)"),
    Row("Mean", "GFCC", "46.33 (2.30)", "4.82"),
    Row("Mean", "Scale", "34.67 (1.90)", "10.96"),
    Row("Mean", "GFCC + Scale", "46.29 (2.28)", "4.82"),
    Row("GaussLDA-10", "GFCC", "46.98 (1.48)", "10.48 (2.01)"),
    Row("GaussLDA-10", "Scale", "32.34 (2.22)", "11.80 (2.68)"),
    Row("GaussLDA-10", "GFCC + Scale", "29.88 (2.37)", "11.76 (1.38)"),
    Row("GaussLDA-10", "Hypercolumns", "47.55 (1.76)", "10.86 (3.02)"),
    Row("GaussLDA-50", "GFCC", "51.00 (2.44)", "11.16 (1.23)"),
    Row("GaussLDA-50", "Scale", "33.46 (2.54)", "9.66 (1.82)"),
    Row("GaussLDA-50", "GFCC + Scale", "28.57 (2.77)", "11.28 (1.53)"),
    Row("GaussLDA-50", "Hypercolumns", "50.89 (2.25)", "12.22 (1.15)"),
    Row("GaussHDP-100", "GFCC", "50.79 (1.56)", "9.66 (0.44)"),
    Row("GaussHDP-100", "Scale", "32.71 (2.47)", "10.33 (2.23)"),
    Row("GaussHDP-100", "GFCC + Scale", "28.04 (2.76)", "10.11 (2.15)"),
    Row("GaussHDP-100", "Hypercolumns", "gave up", "gave up"),
    Row("K-means", "GFCC", "26.72 (0.17)", "12.48 (1.38)"),
    Row("K-means + LDA-50", "GFCC", "28.01 (2.03)", "11.48 (1.19)"),
    Row("Mean", "CNN", "62.04 (2.28)", "12.04"),
    Row("GaussLDA-50, no roots", "GFCC", "51.00 (2.44)", "11.16 (1.23)"),
    Row("GaussHDP-100, no roots", "GFCC", "50.79 (1.56)", "9.66 (0.44)"),
]


def random_scores(corpus: Corpus) -> list[float]:
    """The accuracy of random guesses, or the MAP of random orders, in each repetition."""
    rng = np.random.default_rng(0)
    if corpus.kind == "samples":
        split = corpus.splits[corpus.default_split]()
        originals = [str(corpus.tracks[index].path) for index in split.train]
        truths = [corpus.tracks[index].labels for index in split.test if corpus.tracks[index].labels]
        return [
            np.mean([average_precision(rng.permutation(originals).tolist(), truth) for truth in truths])
            for _ in range(RANDOM_REPETITIONS)
        ]
    labels = np.array([next(iter(track.labels)) for track in corpus.tracks])
    return [np.mean(rng.choice(np.unique(labels), len(labels)) == labels) for _ in range(RANDOM_REPETITIONS)]


def measure(row: Row, dataset: str, corpus: Corpus, folds: int) -> dict:
    """The score, its deviation if there is one, and the CPU seconds for each fold."""
    if row.model == "Random":
        scores = random_scores(corpus)
        return {"score": np.mean(scores), "std": np.std(scores), "folds": None, "cpu_s": None}
    features, encoders = FEATURES[row.feature], ENCODERS[row.model]
    models = [*encoders, "cosine" if corpus.kind == "samples" else "svm:kernel=linear"]
    recipe = {"features": features, "models": models, "summary": None if encoders else "m"}
    words = [f"--feature={feature}" for feature in features] + [f"--model={model}" for model in models]
    print(f"audiotag evaluate --dataset={dataset} --data=DIR {shlex.join(words)}", file=sys.stderr)
    listened = time.process_time()

    def progress(stage: str, done: int, total: int) -> None:
        nonlocal listened
        if stage == "Listening":
            listened = time.process_time()

    settings = {"max_folds": folds, "jobs": 1, "progress": progress}
    if corpus.kind == "samples":
        overall = evaluate_matching(corpus, **recipe, **settings)[-1]
        score, std, n_folds = overall["map"], overall.get("map_std"), folds if encoders else None
    else:
        result = evaluate(dataset, corpus=corpus, split="10fold", **recipe, **settings)
        score, std, n_folds = result.scores["accuracy"], result.scores.get("accuracy_std"), len(result.folds)
    cpu_s = (time.process_time() - listened) / (n_folds or 1)
    return {"score": score, "std": std, "folds": n_folds, "cpu_s": cpu_s}


def cells(result: dict | None) -> list[str]:
    if result is None:
        return ["not run", "", ""]
    spread = "" if result["std"] is None else f" ({100 * result['std']:.1f})"
    cpu = "" if result["cpu_s"] is None else f"{result['cpu_s']:.1f}"
    return [f"{100 * result['score']:.1f}{spread}", str(result["folds"] or ""), cpu]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--gtzan", type=Path, help="for Table 1")
    parser.add_argument("--samples", type=Path, help="for Table 2")
    parser.add_argument("--results", type=Path, help="a JSON file in which to keep finished rows")
    parser.add_argument(
        "--rows", nargs="+", default=["*"], help="run only these, such as '*/GFCC' or 'Mean/*'"
    )
    parser.add_argument("--folds", type=int, choices=range(1, ALL_FOLDS + 1), default=ALL_FOLDS)
    args = parser.parse_args()
    if not (args.gtzan or args.samples):
        parser.error("give --gtzan, --samples or both")
    results = json.loads(args.results.read_text()) if args.results and args.results.exists() else {}

    for dataset, data, title, paper in [
        ("gtzan", args.gtzan, "Table 1: genre accuracy, %, by linear SVM", "Homburg"),
        ("samples", args.samples, "Table 2: mean average precision, %, by cosine similarity", "Van Balen"),
    ]:
        if data is None:
            continue
        corpus = registry.dataset(dataset).impl.load(data, no_progress)
        done = results.setdefault(f"{dataset} {data.resolve()}", {})
        for row in ROWS:
            finished = row.name in done and (done[row.name]["folds"] or ALL_FOLDS) >= args.folds
            if not finished and any(fnmatch(row.name, pattern) for pattern in args.rows):
                done[row.name] = measure(row, dataset, corpus, args.folds)
                if args.results:
                    args.results.write_text(json.dumps(results, indent=1))
        print(f"{title}\n\n| Model | Feature | Paper ({paper}) | Here ({dataset}) | Folds | CPU s a fold |")
        print("|---|---|--:|--:|--:|--:|")
        for row in ROWS:
            published = row.paper_accuracy if dataset == "gtzan" else row.paper_map
            print(f"| {' | '.join([row.model, row.feature, published, *cells(done.get(row.name))])} |")
        print()


if __name__ == "__main__":
    main()
