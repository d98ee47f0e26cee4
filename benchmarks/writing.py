"""Time a safe write against copying, syncing and twice hashing the same file.

    python benchmarks/writing.py SONG [--folder DIR] [--repeats N]

SONG is looped to four minutes and encoded in each format with ffmpeg. The two jobs alternate, on fresh files
in DIR, whose disk is the one measured. A write's time includes its share of opening and closing the run.
"""

import argparse
import hashlib
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from audiotag.metadata import Labels, Policy, Run, plan, read_tags

FORMATS = {
    "mp3": "-b:a 192k -compression_level 9",
    "flac": "-compression_level 0",
    "ogg": "-c:a libvorbis -q:a 5",
    "opus": "-c:a libopus -b:a 128k -compression_level 0",
    "m4a": "-c:a aac -aac_coder fast -b:a 256k -movflags +faststart",
    "wma": "-b:a 192k",
    "wv": "-compression_level 0",
    "wav": "",
    "aiff": "",
}
LABELS = Labels(("Jazz", "Soul"), ("Calm",), ("piano", "instrumental"), "default")


def encode(song, target):
    command = ["ffmpeg", "-nostdin", "-v", "error", "-stream_loop", "-1", "-i", f"file:{song}", "-vn"]
    command += ["-t", "240", "-ac", "2", "-ar", "48000", "-map_metadata", "-1", "-metadata", "title=Title"]
    subprocess.run([*command, *FORMATS[target.suffix[1:]].split(), target], check=True)


def synced_copy(source, target):
    shutil.copyfile(source, target)
    with open(target, "r+b") as file:
        os.fsync(file.fileno())


def baseline(path):
    copy = path.with_suffix(".copy")
    synced_copy(path, copy)
    for each in (path, copy):
        with open(each, "rb") as file:
            hashlib.file_digest(file, "sha256")


def timed_ms(job, *args):
    started = time.perf_counter()
    job(*args)
    return 1000 * (time.perf_counter() - started)


def measure(source, folder, repeats):
    """Milliseconds for the baseline, a write, a read and a plan."""
    paths = [folder / f"{number}{source.suffix}" for number in range(repeats)]
    for path in paths:
        synced_copy(source, path)
    read_ms = statistics.median(timed_ms(read_tags, path) for path in paths)
    tags = read_tags(source)
    plan_ms = statistics.median(timed_ms(plan, tags, LABELS, Policy()) for _ in range(100))
    run = Run("benchmark")
    overhead_ms = timed_ms(run.__enter__)
    pairs = []
    for path in paths:
        pairs.append((timed_ms(baseline, path), timed_ms(run.write, path, LABELS, Policy())))
        assert read_tags(path).genre[0] == "Jazz"
        path.unlink()
        path.with_suffix(".copy").unlink()
    overhead_ms += timed_ms(run.__exit__)
    baseline_ms, write_ms = map(statistics.median, zip(*pairs, strict=True))
    return baseline_ms, write_ms + overhead_ms / repeats, read_ms, plan_ms


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("song", type=Path)
    parser.add_argument("--folder", type=Path, help="keeps the encoded files for the next time")
    parser.add_argument("--repeats", type=int, default=30)
    args = parser.parse_args()
    print("| Format | MB | Copy, sync, hash twice (ms) | Write (ms) | Ratio | Read tags (ms) | Plan (µs) |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory(dir=args.folder) as scratch:
        os.environ["AUDIOTAG_HOME"] = scratch
        for suffix in FORMATS:
            source = Path(args.folder or scratch, f"song.{suffix}")
            if not source.exists():
                encode(args.song, source)
            with tempfile.TemporaryDirectory(dir=scratch) as folder:
                base_ms, write_ms, read_ms, plan_ms = measure(source, Path(folder), args.repeats)
            print(
                f"| {suffix} | {source.stat().st_size / 1e6:.1f} | {base_ms:.1f} | {write_ms:.1f} "
                f"| {write_ms / base_ms:.2f} | {read_ms:.2f} | {1000 * plan_ms:.0f} |"
            )


if __name__ == "__main__":
    main()
