"""How often a silent intro changes the labels. Each track is encoded with and without one."""

import argparse
import operator
import random
from pathlib import Path

from library import ENCODINGS, encode, longest_tracks

import audiotag

TRACKS, TRACK_S = 40, 90


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("music", type=Path, nargs="+", help="folders of full-length tracks")
    parser.add_argument("--work", type=Path, required=True, help="where the copies are built and kept")
    arguments = parser.parse_args()
    rng = random.Random(0)
    sources = rng.sample(
        [path for seconds, path in longest_tracks(arguments.music) if seconds >= TRACK_S], TRACKS
    )
    for offset, suffix in enumerate(ENCODINGS):
        paths = []
        for number in range(offset, TRACKS, len(ENCODINGS)):
            for delay_ms in (0, rng.randrange(500, 20_000)):
                paths.append(arguments.work / "intros" / f"{number}-{delay_ms}{suffix}")
                encode(
                    sources[number],
                    paths[-1],
                    "-af",
                    f"adelay={delay_ms}:all=1",
                    "-t",
                    TRACK_S + delay_ms / 1000,
                )
        results = list(audiotag.tag(paths, album_agreement=False))
        assert all(result.status == "ok" for result in results)
        first = [[genre.label for genre in result.genres[:1]] for result in results]
        every = [{each.label for each in (*result.genres, *result.tags)} for result in results]
        same_first, same_all = (
            sum(map(operator.eq, each[::2], each[1::2], strict=True)) for each in (first, every)
        )
        print(
            f"{suffix:6} of {len(paths) // 2}: same first genre {same_first}, all labels the same {same_all}"
        )


if __name__ == "__main__":
    main()
