"""Builds a library of four-minute tracks, and times audiotag and Essentia on it side by side.

Then it times every command and its Python call (commands.py), unless --only-tagging is given.
"""

import argparse
import json
import sys
from pathlib import Path

from commands import time_commands
from library import four_minute_tracks
from measure import AUDIOTAG, measure

RUNS = 3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("music", type=Path, nargs="+", help="folders of full-length tracks")
    parser.add_argument("--work", type=Path, required=True, help="where the library is built and kept")
    parser.add_argument("--graph", type=Path, required=True, help="Essentia's MSD_musicnn.pb")
    parser.add_argument("--peer-python", default=sys.executable, help="a Python with essentia-tensorflow")
    parser.add_argument("--tracks", type=int, default=120)
    parser.add_argument("--peer-tracks", type=int, help="give Essentia only the first so many")
    parser.add_argument("--only-tagging", action="store_true")
    arguments = parser.parse_args()
    tracks = four_minute_tracks(arguments.music, arguments.work / "tracks", arguments.tracks)
    for track in tracks:
        track.read_bytes()  # both programs read from memory

    script = Path(__file__).with_name("essentia_peer.py")
    shared = [t for t in tracks[: arguments.peer_tracks] if t.suffix != ".opus"]  # Essentia cannot load Opus
    peer = json.loads(
        measure(arguments.peer_python, script, arguments.graph, *shared, keep_stdout=True).stdout
    )
    peer_s = peer["load_s"] + peer["network_s"]
    print(f"Essentia, {len(shared)} tracks: {peer_s:.3f} s a track; loading {peer['load_cpu_s']:.3f} CPU-s")

    # By turns, so that a drift in the machine's speed hits both alike.
    rounds = [[measure(AUDIOTAG, "tag", *tracks, "--jobs", jobs) for jobs in (2, 1)] for _ in range(RUNS)]
    two, one = (sorted(costs)[RUNS // 2] for costs in zip(*rounds, strict=True))
    ours_s, ours_cpu_s = two.wall_s / len(tracks), two.cpu_s / len(tracks)
    print(f"audiotag, {len(tracks)} tracks: {ours_s:.4f} s and {ours_cpu_s:.4f} CPU-s a track ({two})")
    print(f"Tracks a second, against Essentia: {peer_s / ours_s:.1f} times")
    peer_cpu_s = peer["load_cpu_s"] + peer["network_cpu_s"]
    print(f"CPU time, against Essentia's {peer_cpu_s:.2f} s: {peer_cpu_s / ours_cpu_s:.1f} times less")
    print(f"CPU time, against Essentia's loading alone: {ours_cpu_s / peer['load_cpu_s']:.2f}")
    print(f"Two workers, against one: {one.wall_s / two.wall_s:.2f} times ({one})", flush=True)
    if not arguments.only_tagging:
        time_commands(tracks, arguments.work)


if __name__ == "__main__":
    main()
