"""Reprint Table 2 of Bergstra, Mandel and Eck (2010): GTZAN by ten-fold cross-validation.

    python benchmarks/spectral_table.py GTZAN_FOLDER [--mfcc SPEC] [--rows WORD...] [--jobs N]

As in the paper, each fold fits on 800 clips and holds out 100, without a refit. Exits with 1 if a row is
more than 3 points under the paper, or if MFCC is not behind LM.

The paper defines MFCC twice. `--mfcc mfcc:form=htk` is its first form, whose 16 coefficients are all used.
"""

import argparse
import sys
import time

from audiotag import evaluate, registry

ALLOWED_POINTS = 3
PAPER = {
    ("svm", "lm", "m32,r32"): 81,
    ("svm", "lm", "m32,c32"): 79,
    ("logistic", "lm", "m32,r32"): 77,
    ("svm", "mfcc", "m32,c32"): 76,
    ("logistic", "lm", "m32,c32"): 76,
    ("svm", "mfcc", "m32,r32"): 74,
    ("logistic", "mfcc", "m32,r32"): 72,
    ("logistic", "mfcc", "m32,c32"): 70,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("gtzan")
    parser.add_argument("--mfcc", default="mfcc", metavar="SPEC", help="the feature of the MFCC rows")
    parser.add_argument("--rows", nargs="+", default=[], metavar="WORD", help="only rows with all of these")
    parser.add_argument("--jobs", type=int)
    arguments = parser.parse_args()

    print("| Model | Feature | Summary | Paper % | Ours % | Deviation over folds | CPU s |")
    print("|---|---|---|---|---|---|---|")
    ours = {}
    for row, paper in PAPER.items():
        model, feature, summary = row
        if not set(arguments.rows) <= set(row):
            continue
        if feature == "mfcc":
            feature = arguments.mfcc
            summary = summary.replace("32", str(min(32, registry.feature(feature).impl.size)))
        started = time.process_time()
        recipe = {"features": [feature], "summary": summary, "models": [f"{model}:refit=false"]}
        scores = evaluate("gtzan", arguments.gtzan, split="10fold", jobs=arguments.jobs, **recipe).scores
        ours[row] = round(100 * scores["accuracy"], 1)
        figures = f"{ours[row]} | {100 * scores['accuracy_std']:.1f} | {time.process_time() - started:.0f}"
        print(f"| {model} | {feature} | {summary} | {paper} | {figures} |", flush=True)

    faults = [f"{' '.join(row)} is too low" for row in ours if ours[row] < PAPER[row] - ALLOWED_POINTS]
    faults += [
        f"{model} {summary}: MFCC is not behind LM"
        for model, feature, summary in ours
        if feature == "mfcc" and ours[model, "mfcc", summary] >= ours.get((model, "lm", summary), 100)
    ]
    sys.exit("\n".join(faults) or 0)


if __name__ == "__main__":
    main()
