"""Fuzz one tag parser with libFuzzer, guided by coverage. Needs `pip install atheris`.

    python benchmarks/fuzz_tags.py PARSER [--runs N] [--seed N]

Every input must be refused with a reason, or else be tagged so that the copy passes its check, a second write
changes nothing, and undo restores the old entries. An input that breaks this is saved as crash-*.
"""

import argparse
import os
import random
import sys
import tempfile
from collections import Counter
from pathlib import Path

import atheris

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
with atheris.instrument_imports(include=["audiotag"]):
    from metadata.samples import ODD, check_any_bytes


def mutate(data, max_bytes, seed):
    """Most changes keep the length, since any other breaks a container's sizes at the first check."""
    rng = random.Random(seed)
    if not data or rng.random() < 0.3:
        return atheris.Mutate(data, max_bytes)
    at = rng.randrange(len(data))
    window = data[at : at + rng.choice([1, 4, 16])]
    patch = atheris.Mutate(window, len(window))
    return data[:at] + patch + data[at + len(patch) :]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parser", choices=ODD)
    parser.add_argument("--runs", type=int, default=100_000)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    outcomes = Counter()

    def check(data):
        outcomes[check_any_bytes(data)] += 1
        if outcomes.total() == args.runs:
            print(args.parser, dict(outcomes), flush=True)
            corpus.cleanup()
            os._exit(0)  # libFuzzer never returns

    corpus = tempfile.TemporaryDirectory()
    for number, data in enumerate(ODD[args.parser].values()):
        Path(corpus.name, str(number)).write_bytes(data)
    limits = ["-max_len=4096", "-timeout=300", "-rss_limit_mb=400"]
    atheris.Setup(
        [sys.argv[0], corpus.name, f"-runs={args.runs}", f"-seed={args.seed}", *limits],
        check,
        custom_mutator=mutate,
    )
    atheris.Fuzz()


if __name__ == "__main__":
    main()
