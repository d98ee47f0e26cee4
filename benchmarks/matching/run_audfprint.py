"""The peer: audfprint with dense landmarks, asked once for each of 17 repitches of the query.

Run it in an environment with audfprint2==0.1.2; it needs ffmpeg. For each benchmark folder it writes
audfprint.jsonl there, in the form of `audiotag match --format json`, for score.py.
"""

import argparse
import json
import time
from pathlib import Path

import numpy as np
from audfprint2.core.analyzer import Analyzer, landmarks2hashes
from audfprint2.core.hash_table import HashTable
from audfprint2.core.matcher import Matcher
from audfprint2.utils.audio import audio_read

RATE_HZ = 11_025
SEMITONES = np.arange(-4, 4.25, 0.5)


def best_counts(path, analyzer, matcher, table):
    """Original's number -> its highest count of aligned landmarks over all repitches."""
    audio, _ = audio_read(str(path), sr=RATE_HZ, channels=1)
    size = 1 << len(audio).bit_length()
    spectrum = np.fft.rfft(audio, size)
    best = {}
    for semitones in SEMITONES:
        stretch = 2 ** (semitones / 12)
        # A multiple of 128 transforms quickly, and is within a quarter of a cent of the wanted length.
        undone = np.fft.irfft(spectrum, round(size * stretch / 128) * 128)[: round(len(audio) * stretch)]
        hashes = landmarks2hashes(analyzer.peaks2landmarks(analyzer.find_peaks(undone, RATE_HZ)))
        for number, count, *_ in matcher.match_hashes(table, hashes).tolist():
            best[number] = max(best.get(number, 0), count)
    return best


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("originals", type=Path)
    parser.add_argument("benchmarks", type=Path, nargs="+")
    args = parser.parse_args()
    analyzer, matcher, table = Analyzer(density=70), Matcher(), HashTable()
    analyzer.maxpairsperpeak, matcher.threshcount = 8, 2
    for path in sorted(args.originals.iterdir()):
        analyzer.ingest(table, str(path))
    print(f"indexed in {time.process_time():.0f} CPU-s, without its ffmpeg children", flush=True)
    for folder in args.benchmarks:
        queries, started = sorted((folder / "queries").iterdir()), time.process_time()
        with open(folder / "audfprint.jsonl", "w") as file:
            for query in queries:
                ranked = sorted(
                    best_counts(query, analyzer, matcher, table).items(), key=lambda pair: -pair[1]
                )
                matches = [{"original": table.names[number], "score": count} for number, count in ranked]
                print(json.dumps({"query": str(query), "matches": matches}), file=file, flush=True)
        print(f"{folder}: {(time.process_time() - started) / len(queries):.2f} CPU-s a query", flush=True)


if __name__ == "__main__":
    main()
