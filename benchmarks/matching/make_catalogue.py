"""Index a large catalogue of four-minute tracks, made from the peaks of a folder of 30 s clips.

Track n begins with clip n, for as long as there are clips, so a benchmark's truth still holds. The rest
is other clips' peaks, reversed, transposed and stretched: as dense as music, and crowding the same keys.
OUT gets an empty file for each track, and `audiotag match QUERY --index OUT` then searches them all.
"""

import argparse
import contextlib
from pathlib import Path

import numpy as np

from audiotag.analysis.analyzer import Analyzer
from audiotag.learning.vectors import Lazy
from audiotag.matching.index import Index, file_stamp
from audiotag.matching.method import Method
from audiotag.matching.store import open_shard
from audiotag.plugin import no_progress

TRACK_S = 240.0
TRACKS_PER_SHARD = 1190


def peaks_of(folder, method):
    """Name -> rows, read back from the folder's own index."""
    files = {path.name: str(path) for path in sorted(folder.iterdir())}
    with (
        Analyzer(method.features) as analyzer,
        contextlib.closing(Index(str(folder.resolve()), method)) as index,
    ):
        index.update(files, analyzer, no_progress)
        peaks = {}
        for shard in index.manifest.shards:
            arrays = open_shard(index.store.folder, shard)
            for position, audio_id in enumerate(shard.audio_ids):
                for path in index.paths[audio_id]:
                    peaks[Path(path).name] = method.retriever.impl.unpack(arrays, position)
    return peaks


def track(number, clips):
    rng = np.random.default_rng(number)
    parts = clips[number : number + 1]
    while (start_s := parts[-1][-1, 0] if parts else 0) < TRACK_S:
        time_s, cents, rank = clips[rng.integers(len(clips))][::-1].T
        time_s = start_s + (time_s[0] - time_s) * rng.uniform(0.85, 1.18)
        cents = (cents - 4000) * rng.uniform(0.997, 1.003) + 4000 + 100 * rng.integers(-3, 4)
        parts.append(np.column_stack([time_s, cents, rank])[(cents > 580) & (cents < 7970)])
    rows = np.concatenate(parts).astype(np.float32)
    return rows[rows[:, 0] < TRACK_S]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clips", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument(
        "--tracks", type=int, default=1000, help="a larger number extends an earlier catalogue"
    )
    args = parser.parse_args()
    method = Method.build()
    retriever, peaks = method.retriever.impl, peaks_of(args.clips, method)
    names = [*peaks, *(f"filler-{number}.mp3" for number in range(len(peaks), args.tracks))][: args.tracks]
    clips = list(peaks.values())
    args.out.mkdir(parents=True, exist_ok=True)
    with (
        contextlib.closing(Index(str(args.out.resolve()), method).store) as store,
        store.updating() as manifest,
    ):
        for first in range(len(manifest.files), args.tracks, TRACKS_PER_SHARD):
            group = names[first : first + TRACKS_PER_SHARD]
            for name in group:
                (args.out / name).touch(exist_ok=False)
                manifest.files[name] = [file_stamp(args.out / name), name, ""]
            tracks = Lazy(lambda number: track(number, clips), range(first, first + len(group)))
            loads = [retriever.load(tracks[0])] * len(group)
            manifest.shards.append(store.write_shard(retriever.pack(tracks), group, loads))
            store.commit(manifest)
    size = sum(path.stat().st_size for path in store.folder.rglob("*") if path.is_file())
    print(f"{size / 1e6:.0f} MB, {size / 1e3 / (args.tracks * TRACK_S / 60):.1f} kB a minute")


if __name__ == "__main__":
    main()
