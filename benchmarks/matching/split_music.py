"""Deal labelled clips into originals/ and beds/ that share no artist and no title.

Each source is a folder of clips and a CSV file with the columns path, artist, title and genre. The split
uses those alone, so the matcher has no say in what it is tested on. Rap and electronic artists go to the
beds first, as the music that samples.
"""

import argparse
import csv
import random
import re
from collections import defaultdict
from pathlib import Path


def words(text):
    """Equal for "Brown, Ruth" and "Ruth Brown"; ignores what is in brackets."""
    plain = re.sub(r"\(.*?\)|\[.*?\]|'", "", text.lower())
    return frozenset(re.findall(r"\w+", plain)) - {"the", "and"}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument(
        "--source", type=Path, nargs=2, action="append", metavar=("FOLDER", "CSV"), required=True
    )
    parser.add_argument(
        "--avoid", type=Path, help="GTZAN's index.txt: leave out the titles that were tuned on"
    )
    parser.add_argument("--originals", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()

    lines = args.avoid.read_text(errors="replace").splitlines() if args.avoid else []
    titles = {words(line.split(":::")[-1]) for line in lines}
    clips, samplers = defaultdict(list), set()
    for folder, labels in args.source:
        with labels.open(encoding="utf-8") as file:
            for row in csv.DictReader(file):
                if words(row["title"]) not in titles and (folder / row["path"]).exists():
                    titles.add(words(row["title"]))
                    clips[words(row["artist"])].append((folder / row["path"]).resolve())
                    if {"Rap", "Electronic"} & set(row["genre"].split(";")):
                        samplers.add(words(row["artist"]))
    artists = list(clips)
    random.Random(args.seed).shuffle(artists)
    counts = {"originals": 0, "beds": 0}
    for artist in sorted(artists, key=samplers.__contains__):
        side = "originals" if counts["originals"] + len(clips[artist]) <= args.originals else "beds"
        counts[side] += len(clips[artist])
        (args.out / side).mkdir(parents=True, exist_ok=True)
        for path in clips[artist]:
            (args.out / side / f"{path.parent.name}-{path.name}").symlink_to(path)
    print(counts)


if __name__ == "__main__":
    main()
