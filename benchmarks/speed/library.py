"""Builds the libraries that the speed benchmarks run on. Needs the ffmpeg command."""

import contextlib
import subprocess
from pathlib import Path

from audiotag.audio.decode import Source
from audiotag.audio.scan import scan
from audiotag.errors import FileError

TRACK_S = 240
ENCODINGS = {
    ".mp3": "-ar 44100 -c:a libmp3lame -b:a 256k -compression_level 7",
    ".flac": "-ar 44100 -sample_fmt s16",
    ".m4a": "-ar 44100 -c:a aac -aac_coder fast -b:a 256k",
    ".opus": "-c:a libopus -b:a 128k -compression_level 3",
}


def ffmpeg(*arguments: object) -> None:
    subprocess.run(["ffmpeg", "-nostdin", "-v", "error", "-y", *map(str, arguments)], check=True)


def encode(source: str, path: Path, *options: object) -> None:
    """Stereo without tags, looped until `options` end it. A file that exists is kept."""
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.parent.with_name(f"partial{path.suffix}")
        encoding = f"-vn -map_metadata -1 -ac 2 {ENCODINGS[path.suffix]}".split()
        ffmpeg("-stream_loop", -1, "-i", f"file:{source}", *options, *encoding, partial)
        partial.rename(path)


def longest_tracks(folders: list[Path]) -> list[tuple[float, str]]:
    """(seconds, path), longest first."""
    tracks = []
    for path in scan(folders):
        if isinstance(path, str):
            with contextlib.suppress(FileError), Source(path) as source:
                tracks.append((source.duration_s, path))
    return sorted(tracks, reverse=True)


def four_minute_tracks(music: list[Path], folder: Path, count: int) -> list[Path]:
    """The longest tracks under `music`, cut or looped to four minutes of stereo, in four formats by turns."""
    suffixes = list(ENCODINGS)
    paths = [folder / f"{number:03}{suffixes[number % len(suffixes)]}" for number in range(count)]
    if not all(path.exists() for path in paths):
        for path, (_, source) in zip(paths, longest_tracks(music)[:count], strict=True):
            encode(source, path, "-t", TRACK_S)
    return paths
