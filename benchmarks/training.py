"""Time `train` on GTZAN, cold and from the cache, and race the classifiers against scikit-learn's.

    python benchmarks/training.py GTZAN_FOLDER [--only command|classifiers]

In the race, both sides get the same rows (LM m32,r32, or the built-in network's), fit on the filtered
split's training clips, choose their settings on its validation clips, and refit on both.
"""

import argparse
import functools
import itertools
import os
import subprocess
import sys
import tempfile
import time

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from audiotag import registry
from audiotag.analysis.analyzer import Analyzer
from audiotag.dsp.summary import mean_by_track
from audiotag.learning.examples import Examples, load_corpus
from audiotag.learning.labels import Vocabulary
from audiotag.learning.vectors import Vectorizer
from audiotag.plugin import TrainingSet, no_progress

RACES = (("convnet", "logistic"), ("lm", "logistic"), ("lm", "svm"))


def time_command(gtzan: str) -> None:
    command = [sys.executable, "-m", "audiotag", "train", "--dataset", "gtzan", "--data", gtzan]
    with tempfile.TemporaryDirectory() as home:
        for cache in ("cold", "cached"):
            before = os.times()
            subprocess.run(command, check=True, capture_output=True, env=os.environ | {"AUDIOTAG_HOME": home})
            *_, user_s, system_s, wall_s = np.subtract(os.times(), before)
            print(f"train, {cache}: {wall_s:.1f} s, {user_s + system_s:.1f} CPU s", flush=True)


def scikit_learn(model: str, data: TrainingSet):
    """-> a function from rows to scores."""
    if model == "logistic":
        grid = [LogisticRegression(alpha=alpha, max_iter=1000) for alpha in (1000, 100, 10, 1)]
    else:
        n_inputs = data.rows.shape[1]
        grid = [
            SVC(C=c, gamma=g / n_inputs, cache_size=1000) for c, g in itertools.product((4, 16), (0.5, 1))
        ]
    classes, held_out = data.targets.argmax(axis=1), data.held_out[data.track_of_row]

    def accuracy(pipeline) -> float:
        pipeline.fit(data.rows[~held_out], classes[data.track_of_row[~held_out]])
        votes = mean_by_track(pipeline.decision_function(data.rows[held_out]), data.track_of_row[held_out])
        return np.mean(votes.argmax(axis=1) == classes[data.held_out])

    best = max((make_pipeline(StandardScaler(), estimator) for estimator in grid), key=accuracy)
    return best.fit(data.rows, classes[data.track_of_row]).decision_function


def ours(model: str, data: TrainingSet):
    classifier = registry.model(model).impl
    return functools.partial(classifier.score, classifier.fit(data, np.random.default_rng(0)).state)


def race(gtzan: str) -> None:
    corpus = load_corpus("gtzan", gtzan, no_progress)
    split, targets = corpus.splits["filtered"](), Vocabulary.of(corpus).targets(corpus.tracks)
    training, test = np.sort([*split.train, *split.valid]), np.array(split.test)
    print("| Rows | Model | By | CPU s | Test accuracy |\n|---|---|---|---|---|")
    for feature, model in RACES:
        vectorizer = Vectorizer.build([registry.feature(feature)])
        with Analyzer(vectorizer.features) as analyzer:
            examples = Examples(analyzer)
            examples.gather(corpus, range(len(corpus.tracks)), vectorizer, no_progress)
        if len(examples.positions) < len(corpus.tracks):
            sys.exit("the race needs every clip")
        rows, test_rows = examples.rows(vectorizer, training), examples.rows(vectorizer, test)
        data = TrainingSet(
            rows.values, rows.track_of_row, targets[training], "label", np.isin(training, split.valid)
        )
        for name, fit in {"audiotag": ours, "scikit-learn": scikit_learn}.items():
            with threadpool_limits(1):
                started = time.process_time()
                votes = mean_by_track(fit(model, data)(test_rows.values), test_rows.track_of_row)
                cpu_s = time.process_time() - started
            accuracy = np.mean(votes.argmax(axis=1) == targets[test].argmax(axis=1))
            print(f"| {feature} | {model} | {name} | {cpu_s:.2f} | {accuracy:.1%} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("gtzan")
    parser.add_argument("--only", choices=["command", "classifiers"])
    arguments = parser.parse_args()
    if arguments.only != "classifiers":
        time_command(arguments.gtzan)
    if arguments.only != "command":
        race(arguments.gtzan)
