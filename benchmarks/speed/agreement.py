"""How often windows give the first genre that --whole gives, on tracks of two minutes or more."""

import argparse
from pathlib import Path

from library import longest_tracks

import audiotag
from audiotag import TagResult


def _full_length(folders: list[Path]) -> dict[str, float]:
    return {path: seconds for seconds, path in longest_tracks(folders) if seconds >= 120}


def _first(result: TagResult) -> str | None:
    return result.genres[0].label if result.genres else None


def _labels(result: TagResult) -> set[str]:
    return {each.label for each in (*result.genres, *result.tags)}


def report(name: str, paths: list[str]) -> None:
    windows, whole = (
        list(audiotag.tag(paths, whole=whole, album_agreement=False)) for whole in (False, True)
    )
    pairs = [pair for pair in zip(windows, whole, strict=True) if all(r.status != "error" for r in pair)]
    named = [(a, b) for a, b in pairs if a.genres and b.genres]
    print(name, end=": ")
    for what, group in (("tracks", pairs), ("with a genre both ways", named)):
        print(f"{sum(_first(a) == _first(b) for a, b in group)} of {len(group)} {what}", end="; ")
    shared = sum(len(_labels(a) & _labels(b)) for a, b in pairs)
    print(f"{shared / sum(len(_labels(a) | _labels(b)) for a, b in pairs):.1%} of all labels", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("music", type=Path, nargs="+", help="folders whose every other track tuned the rule")
    parser.add_argument("--unseen", type=Path, nargs="+", default=[], help="folders that had no part in that")
    arguments = parser.parse_args()
    tracks = _full_length(arguments.music)
    for_tuning = sorted(path for path, seconds in tracks.items() if seconds < 600)[::2]
    report("used for tuning", for_tuning)
    report("held out", sorted(set(tracks) - set(for_tuning)))
    for folder in arguments.unseen:
        report(f"unseen, {folder.name}", sorted(_full_length([folder])))


if __name__ == "__main__":
    main()
