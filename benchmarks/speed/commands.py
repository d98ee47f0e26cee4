"""Times each command and its Python call, start-up included, on a small and a large input.

Usage: commands.py WORK [COMMAND...], once compare.py has built WORK/tracks. By default, all commands.
"""

import shutil
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from library import ffmpeg
from measure import AUDIOTAG, measure

SMALL_SET = 24


def _labelled(tracks: list[Path], folder: Path) -> str:
    """Two made-up labels, for training. Links, since only time is measured."""
    for number, track in enumerate(tracks):
        link = folder / "ab"[number // 4 % 2] / track.name
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(track.absolute())
    return str(folder)


def _steps(tracks: list[Path], scratch: Path) -> list[tuple[str, list[str], str]]:
    """(what, arguments, Python call). Later steps find the cache that earlier ones left."""
    music, data = str(scratch / "music"), _labelled(tracks, scratch / "data")
    Path(music).mkdir()
    for track in tracks:
        shutil.copy(track, music)
    query, out = str(scratch / "query.wav"), str(scratch / "out.npz")
    ffmpeg("-ss", 60, "-t", 30, "-i", tracks[0], query)
    steps = [
        ("tag", ["tag", music], f"list(tag({music!r}))"),
        ("tag again", ["tag", music], f"list(tag({music!r}))"),
        ("tag --write-tags", ["tag", music, "--write-tags"], f"list(tag({music!r}, write_tags=True))"),
        ("runs", ["runs"], "list_runs()"),
        ("undo", ["undo"], "list(undo())"),
        (
            "extract lm",
            ["extract", music, "--feature", "lm", "-o", out],
            f"list(extract({music!r}, features=['lm']))",
        ),
        ("match, indexing", ["match", query, "--index", music], f"list(match([{query!r}], {music!r}))"),
        ("match again", ["match", query, "--index", music], f"list(match([{query!r}], {music!r}))"),
    ]
    if len(tracks) >= SMALL_SET:
        dataset = ["--dataset", "folder", "--data", data]
        steps += [
            ("train", ["train", *dataset], f"train('folder', {data!r})"),
            ("evaluate", ["evaluate", *dataset], f"evaluate('folder', {data!r})"),
            ("taggers", ["taggers"], "list_taggers()"),
        ]
    return steps


def time_commands(tracks: list[Path], work: Path, only: Sequence[str] = ()) -> None:
    for count in (1, SMALL_SET, len(tracks)):
        with tempfile.TemporaryDirectory(dir=work) as scratch:
            steps = _steps(tracks[:count], Path(scratch))
            steps = [step for step in steps if not only or step[1][0] in only]
            # One interface after the other, each with its own cache.
            cli = [measure(AUDIOTAG, *arguments, home=f"{scratch}/cli") for _, arguments, _ in steps]
            for (what, _, call), command in zip(steps, cli, strict=True):
                code = f"from audiotag import {_function(call)}; {call}"
                python = measure(sys.executable, "-c", code, home=f"{scratch}/api")
                print(f"{count:4} tracks  {what:18} command {command}   Python {python}", flush=True)
    for arguments in (["--help"], ["plugins"], ["cache"]):
        print(f"{'':13}{arguments[0]:18} command {measure(AUDIOTAG, *arguments)}")


def _function(call: str) -> str:
    return call.removeprefix("list(").partition("(")[0]


if __name__ == "__main__":
    time_commands(sorted(Path(sys.argv[1], "tracks").iterdir()), Path(sys.argv[1]), sys.argv[2:])
