"""Time `audiotag match` against an index that is up to date, start-up included. Needs ffmpeg.

The four-minute query is eight of the 30 s queries joined, so it holds several different samples.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from audiotag.matching import Matcher


def run(queries, index):
    """-> seconds on the clock, and how many originals were found."""
    command = [sys.executable, "-m", "audiotag", "match", *queries, "--index", index, "--format", "json"]
    started = time.perf_counter()
    lines = subprocess.run(command, capture_output=True, check=True).stdout.splitlines()
    found = sum(match["confident"] for line in lines for match in json.loads(line)["matches"])
    return time.perf_counter() - started, found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("index", type=Path)
    parser.add_argument("queries", type=Path, nargs="+", help="at least eight, of 30 s each")
    args = parser.parse_args()
    run(args.queries[:1], args.index)  # brings the index into the page cache
    alone_s = median(run([query], args.index)[0] for query in args.queries[:3])
    print(f"one query, whole command: {alone_s:.2f} s", flush=True)
    batch_s, found = run(args.queries, args.index)
    print(
        f"batch of {len(args.queries)}: {batch_s / len(args.queries):.2f} s each, {found} found", flush=True
    )
    with tempfile.TemporaryDirectory() as folder:
        song = Path(folder, "song.mp3")
        inputs = [word for query in args.queries[:8] for word in ("-i", query)]
        subprocess.run(
            ["ffmpeg", "-v", "error", *inputs, "-filter_complex", "concat=8:0:1", song], check=True
        )
        print("four-minute query: {:.2f} s, {} found".format(*run([song], args.index)), flush=True)
    with Matcher(args.index, jobs=1) as matcher:
        list(matcher.search([str(args.queries[0])]))
        started = time.perf_counter()
        list(matcher.search(map(str, args.queries[:4])))
        print(f"open Matcher, one worker: {(time.perf_counter() - started) / 4:.2f} s each")


if __name__ == "__main__":
    main()
