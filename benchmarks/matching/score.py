"""Score the output of `audiotag match --format json`, or of a peer, against a benchmark's truth.csv."""

import argparse
import csv
import json
from collections import defaultdict
from pathlib import Path

import numpy as np

from audiotag.matching.evaluation import average_precision

MIXED = ("loop", "repitch", "stretch", "buried")


def judge(truth, matches):
    """Measure -> value, for those measures that apply to this query."""
    wanted = Path(truth["original"]).stem
    ranked = [Path(match["original"]).stem for match in matches]
    confident = {name: match for name, match in zip(ranked, matches, strict=True) if match.get("confident")}
    measures = {"false": bool(set(confident) - {wanted})}
    if wanted:
        measures |= {"MAP": average_precision(ranked, [wanted]), "top-1": ranked[:1] == [wanted]}
        measures["found"] = wanted in confident
    if found := confident.get(wanted):
        pitch = abs(found["semitones"] - float(truth["semitones"])) <= 0.05
        original = abs(found["original_start_s"] - float(truth["start_original"])) <= 0.5
        query = abs(found["query_start_s"] - float(truth["start_query"])) <= 0.5
        measures |= {"5 cents": pitch, "start orig.": original, "start query": query}
        measures["all three"] = pitch and original and query
        measures["speed 1%"] = abs(found["speed"] / float(truth["speed"]) - 1) <= 0.01
        measures["passes ±1"] = abs(len(found["query_starts_s"]) - float(truth["repeats"])) <= 1
    return measures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("truth", type=Path)
    parser.add_argument("results", type=Path, help="one JSON object a line; only these queries are scored")
    args = parser.parse_args()
    with args.truth.open(encoding="utf-8") as file:
        truth = {row["query"]: row for row in csv.DictReader(file)}
    tiers, mixed, wrong_scores = defaultdict(list), [], []
    for result in map(json.loads, args.results.read_text(encoding="utf-8").splitlines()):
        row = truth[Path(result["query"]).name]
        tiers[row["tier"]].append(judge(row, result["matches"]))
        mixed += tiers[row["tier"]][-1:] * (row["tier"] in MIXED)
        wrong = (
            m["score"] for m in result["matches"] if Path(m["original"]).stem != Path(row["original"]).stem
        )
        wrong_scores.append(max(wrong, default=0))
    groups = {**tiers, "mixed": mixed} if mixed else tiers
    names = list(max((one for group in groups.values() for one in group), key=len))
    print(f"{'tier':8}{'queries':>8}", *(f"{name:>11}" for name in names))
    for tier, group in groups.items():
        columns = [[one[name] for one in group if name in one] for name in names]
        print(f"{tier:8}{len(group):8}", *(f"{np.mean(c):11.3f}" if c else f"{'-':>11}" for c in columns))
    if mixed:
        print(f"standard error of mixed MAP: {np.std([one['MAP'] for one in mixed]) / len(mixed) ** 0.5:.3f}")
    print(f"best wrong: median {np.median(wrong_scores):.1f}, highest {np.sort(wrong_scores)[-5:].round(1)}")


if __name__ == "__main__":
    main()
