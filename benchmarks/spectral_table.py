"""Reprint Table 2 of Bergstra, Mandel and Eck (2010): GTZAN by ten-fold cross-validation.

    python benchmarks/spectral_table.py GTZAN_FOLDER [--model svm|logistic] [--mfcc SPEC...] [--jobs N]

As in the paper, each fold fits on 800 clips and holds out 100, without a refit. The paper defines MFCC
twice, so each MFCC row is run with both forms. The HTK form has 16 coefficients, and all are used.
"""

import argparse
import time

from audiotag import evaluate, registry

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


def run_row(model: str, feature: str, summary: str, paper: int, arguments: argparse.Namespace) -> float:
    summary = summary.replace("32", str(min(32, registry.feature(feature).impl.size)))
    recipe = {"features": [feature], "summary": summary, "models": [f"{model}:refit=false"]}
    started = time.process_time()
    scores = evaluate("gtzan", arguments.gtzan, split="10fold", jobs=arguments.jobs, **recipe).scores
    ours = f"{100 * scores['accuracy']:.1f} ± {100 * scores['accuracy_std']:.1f}"
    cells = (model, feature, summary, paper, ours, round(time.process_time() - started))
    print(f"| {' | '.join(map(str, cells))} |", flush=True)
    return 100 * scores["accuracy"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("gtzan")
    parser.add_argument("--model", choices=["svm", "logistic"], help="only this model's rows")
    parser.add_argument("--mfcc", nargs="+", default=["mfcc", "mfcc:form=htk"], metavar="SPEC")
    parser.add_argument("--jobs", type=int)
    arguments = parser.parse_args()

    print("| Model | Feature | Summary | Paper % | Ours % | CPU s |\n|---|---|---|---|---|---|")
    ours, margins = {}, []
    for (model, family, summary), paper in PAPER.items():
        if arguments.model in (None, model):
            for feature in arguments.mfcc if family == "mfcc" else [family]:
                ours[feature, model, summary] = accuracy = run_row(model, feature, summary, paper, arguments)
                margins.append(accuracy - paper)
    print(f"\nOurs less the paper's: {min(margins):+.1f} to {max(margins):+.1f} points.")
    for feature in arguments.mfcc:
        leads = [ours["lm", *row] - accuracy for (name, *row), accuracy in ours.items() if name == feature]
        print(f"LM is ahead of {feature} in {sum(lead > 0 for lead in leads)} of {len(leads)} rows.")


if __name__ == "__main__":
    main()
