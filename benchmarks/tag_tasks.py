"""Tag presence and tag frequency on the 4Q emotion set's genres and moods, split by artist.

    python benchmarks/tag_tasks.py LABELS.csv AUDIO_FOLDER [--features SPEC...] [--jobs N]

The table has the columns path, genre, tags (the moods) and artist. It has no counts, so for tag frequency
each of a clip's tags counts once. "Prior" gives every clip the training tracks' mean target.
"""

import argparse

import numpy as np

from audiotag import evaluate
from audiotag.learning.metrics import Predictions, across_folds

MIN_TRACKS = 20
COLUMNS = {"genres": "genre", "moods": "tags"}
SCORES = (("presence", "roc_auc"), ("presence", "pr_auc"), ("presence", "error_rate"))
SCORES += (("presence", "answered"), ("presence", "precision"))
SCORES += (("frequency", "cross_entropy"), ("frequency", "roc_auc"))


def prior_scores(folds: list[Predictions]) -> dict[str, float]:
    scores = []
    for fold in folds:
        mean = Predictions.join([other for other in folds if other is not fold]).targets.mean(axis=0)
        constant = np.broadcast_to(mean, fold.targets.shape)
        scores.append(Predictions(fold.kind, fold.targets, constant, np.zeros_like(fold.accepted)).overall())
    return across_folds(scores)


def print_row(title: str, feature: str, scores: dict[str, dict[str, float]]) -> None:
    cells = (f"{scores[task][name]:.3f}".replace("nan", "-") for task, name in SCORES)
    spread = scores["presence"]["roc_auc_std"]
    print(f"| {title} | {feature} | {' | '.join(cells)} | {spread:.3f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("labels")
    parser.add_argument("audio")
    parser.add_argument("--features", nargs="+", default=["mfcc", "lm", "convnet"])
    parser.add_argument("--jobs", type=int)
    arguments = parser.parse_args()

    columns = (f"{task} {name}" for task, name in SCORES)
    print(f"| Labels | Feature | {' | '.join(columns)} | presence roc_auc_std |")
    print("|---" * (3 + len(SCORES)) + "|")
    for group, column in COLUMNS.items():
        for feature in arguments.features:
            results = {
                task: evaluate(
                    f"csv:target={task},columns={column},min_tracks={MIN_TRACKS},audio={arguments.audio}",
                    arguments.labels,
                    features=[feature],
                    split="artist",
                    jobs=arguments.jobs,
                )
                for task in ("presence", "frequency")
            }
            title = f"{len(results['presence'].labels)} {group}"
            if feature == arguments.features[0]:
                print_row(title, "Prior", {task: prior_scores(r.folds) for task, r in results.items()})
            print_row(title, feature, {task: result.scores for task, result in results.items()})


if __name__ == "__main__":
    main()
