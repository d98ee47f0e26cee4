"""Time tag presence at MagnaTagATune's size, from cached features: 188 tags on 25,863 clips.

    python benchmarks/training_tags.py CLIPS_FOLDER SCRATCH_FOLDER [--feature SPEC] [--summary STATS]

MagnaTagATune's audio is not needed. Each clip gets a cache entry of its own: the frames of two real clips
from CLIPS_FOLDER, mixed, plus a faint pattern for each of its tags, so that there is something to learn.
Tags are as frequent as the real ones, from 19% of the clips down to 0.1%. The scores mean nothing.
With the default feature, the cache in SCRATCH_FOLDER takes 4.3 GB. Needs a POSIX system, for peak memory.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from audiotag import registry
from audiotag.analysis.analyzer import Analysis, Analyzer
from audiotag.analysis.cache import Entry
from audiotag.analysis.listening import Listening
from audiotag.audio.scan import scan
from audiotag.learning.examples import TRAINING_WINDOWS

N_CLIPS, N_TAGS = 25_863, 188
TAG_SHARES = np.geomspace(1, 0.005, N_TAGS) ** 1.3 * 0.19 + 0.001
PATTERN_STRENGTH = 0.15
"""Of the frames' deviation."""


def build(clips: Path, folder: Path, feature_spec: str) -> None:
    rng = np.random.default_rng(0)
    feature = registry.feature(feature_spec)
    (key,) = Listening((feature,), TRAINING_WINDOWS, None).keys
    lines = ["\t".join(["clip_id", *(f"tag {number}" for number in range(N_TAGS)), "mp3_path"])]
    with Analyzer([feature], max_windows=TRAINING_WINDOWS) as analyzer:
        results = analyzer.run(path for path in scan([clips]) if isinstance(path, str))
        real = [result.frames[0] for result in results if isinstance(result, Analysis)]
        length = int(np.percentile(list(map(len, real)), 10))
        sources = np.array([frames[:length] for frames in real if len(frames) >= length])
        patterns = rng.normal(size=(N_TAGS, sources.shape[2])) * sources.std(axis=(0, 1)) * PATTERN_STRENGTH
        for number in range(N_CLIPS):
            tags, share = rng.random(N_TAGS) < TAG_SHARES, rng.random()
            first, second = sources[rng.integers(len(sources), size=2)]
            frames = np.abs(share * first + (1 - share) * second + (tags @ patterns).astype(np.float32))
            name = f"{number % 16:x}/artist-{number}.mp3"
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text("stand-in")
            stored = frames.astype(np.float16 if feature.impl.sampled else np.float32)
            analyzer.cache.put(str(number), key, Entry(stored))
            analyzer.remember(str(folder / name), os.stat(folder / name), str(number), 30.0)
            lines.append("\t".join([str(number), *map(str, tags.astype(int)), name]))
    (folder / "annotations_final.csv").write_text("\n".join(lines))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("clips", type=Path)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("--feature", default="lm:bands=32")
    parser.add_argument("--summary", default="m32,c32")
    parser.add_argument("--commands", nargs="*", default=["train", "evaluate"])
    parser.add_argument("--build", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    os.environ["AUDIOTAG_HOME"] = str(arguments.scratch / "home")
    folder = arguments.scratch / registry.feature(arguments.feature).key
    if arguments.build:
        build(arguments.clips, folder, arguments.feature)
        return
    if not (folder / "annotations_final.csv").exists():  # in a process of its own: children inherit its peak
        subprocess.run([sys.executable, *sys.argv, "--build"], check=True)

    options = ["--dataset", "magnatagatune", "--data", folder, "--format", "json"]
    options += ["--feature", arguments.feature, "--summary", arguments.summary]
    for command in arguments.commands:
        started = time.monotonic()
        run = subprocess.Popen([sys.executable, "-m", "audiotag", command, *options], stdout=subprocess.PIPE)
        last_line = run.stdout.read().splitlines()[-1:]
        _, status, usage = os.wait4(run.pid, 0)
        if status:
            sys.exit(f"{command} failed")
        print(
            f"{command}: {time.monotonic() - started:.0f} s, {usage.ru_utime + usage.ru_stime:.0f} CPU s, "
            f"peak {usage.ru_maxrss / 1e6:.2f} GB, ROC-AUC {json.loads(last_line[0])['roc_auc']}",
            flush=True,
        )


if __name__ == "__main__":
    main()
