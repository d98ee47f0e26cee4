"""Time Gaussian-LDA-50 on GTZAN's GFCC frames against bnpy, to the same held-out likelihood.

    python benchmarks/topic_speed.py GTZAN --bnpy PYTHON

PYTHON is an interpreter that has bnpy. Both sides fit the same standardised frames of nine tracks in ten,
from memory, on one thread, and are timed by CPU use. One function scores both: it fits a held-out track's
proportions on its even frames, and takes the mean log likelihood of its odd ones.
"""

import argparse
import os
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import sklearn.cluster  # noqa: F401  # so that neither side is timed on its imports
from scipy.special import logsumexp, softmax
from scipy.stats import multivariate_normal
from threadpoolctl import threadpool_limits

from audiotag import registry
from audiotag.analysis.analyzer import Analysis, Analyzer
from audiotag.plugin import no_progress

TOPICS = 50
ALPHA = 5.0
SCORING_ROUNDS = 50
PEER_SETTINGS = [("soVB", 50, 3), ("memoVB", 30, 4)]
"""bnpy's algorithm, its batches in a pass, and its passes."""


def held_out_likelihood(means: np.ndarray, covariances: np.ndarray, tracks: list[np.ndarray]) -> float:
    """In nats a frame."""
    frames = np.concatenate(tracks)
    densities = np.array(
        [multivariate_normal(m, c).logpdf(frames) for m, c in zip(means, covariances, strict=True)]
    )
    scores = []
    for track in np.split(densities.T, np.cumsum([len(track) for track in tracks])[:-1]):
        seen, proportions = softmax(track[::2], axis=1), np.full(TOPICS, 1 / TOPICS)
        for _ in range(SCORING_ROUNDS):
            counts = ALPHA / TOPICS + proportions * (1 / (seen @ proportions) @ seen)
            proportions = counts / counts.sum()
        scores.append(logsumexp(track[1::2] + np.log(proportions), axis=1))
    return float(np.concatenate(scores).mean())


def ours(tracks: list[np.ndarray], steps: int | None, seed: int) -> tuple[float, np.ndarray, np.ndarray]:
    """A whole fit -> its CPU seconds, means and covariances."""
    text = f"gaussian-lda:topics={TOPICS},alpha={ALPHA}" + (f",steps={steps}" if steps else "")
    encoder = registry.model(text).impl
    start = time.process_time()
    *_, (model, _) = encoder.fit_steps(tracks, np.random.default_rng(seed))
    return time.process_time() - start, *model.gaussians()


def theirs(python: Path, tracks: list[np.ndarray], settings: tuple[str, int, int]) -> list[tuple]:
    """Checkpoints along one fit -> the CPU seconds, means and covariances of each."""
    with tempfile.TemporaryDirectory() as folder:
        given, taken = Path(folder, "frames.npz"), Path(folder, "trace.npz")
        np.savez(given, frames=np.concatenate(tracks), bounds=np.cumsum([0, *map(len, tracks)]))
        script = Path(__file__).with_name("topic_bnpy.py")
        one_thread = {**os.environ, "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        command = [python, script, given, taken, TOPICS, ALPHA, *settings]
        subprocess.run(list(map(str, command)), check=True, env=one_thread, stdout=subprocess.DEVNULL)
        with np.load(taken) as trace:
            return list(zip(trace["cpu_s"], trace["means"], trace["covariances"], strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("gtzan", type=Path)
    parser.add_argument("--bnpy", type=Path, required=True, metavar="PYTHON")
    args = parser.parse_args()
    corpus = registry.dataset("gtzan").impl.load(args.gtzan, no_progress)
    with Analyzer([registry.feature("gfcc")]) as analyzer:
        results = analyzer.run([track.path for track in corpus.tracks])
        tracks = [result.frames[0] for result in results if isinstance(result, Analysis)]
    training = [track for index, track in enumerate(tracks) if index % 10]
    centre, spread = (statistic(np.concatenate(training), axis=0) for statistic in (np.mean, np.std))
    training, held_out = ([(track - centre) / spread for track in part] for part in (training, tracks[::10]))

    def scored(fits: list[tuple]) -> list[tuple[float, float]]:
        return [
            (cpu_s, held_out_likelihood(means, covariances, held_out)) for cpu_s, means, covariances in fits
        ]

    print("| Fit | CPU s | Held-out nats a frame | CPU s to reach it here | Ratio |\n|---|--:|--:|--:|--:|")
    with threadpool_limits(1):
        ladder = []
        for steps in (8, 15, 30, None, 180):
            cpu_s, likelihood = np.mean(scored([ours(training, steps, seed) for seed in range(3)]), axis=0)
            ladder.append((cpu_s, likelihood))
            print(
                f"| `gaussian-lda{f':steps={steps}' if steps else ''}` | {cpu_s:.2f} | {likelihood:.3f} | | |"
            )
        for settings in PEER_SETTINGS:
            trace = scored(theirs(args.bnpy, training, settings))
            # Compare at the highest likelihood that both sides reach.
            level = min(max(likelihood for _, likelihood in side) for side in (ladder, trace))
            our_s, their_s = (
                min(s for s, likelihood in side if likelihood >= level) for side in (ladder, trace)
            )
            name = "bnpy {}, {} batches, up to {} passes".format(*settings)
            print(
                f"| {name} | {their_s:.1f} | {level:.3f} | {our_s:.2f} | {their_s / our_s:.0f}× |", flush=True
            )


if __name__ == "__main__":
    main()
