"""Stage 0: lay out the sources that are not plain folders of audio (see README.md)."""

import argparse
import csv
import io
import json
import struct
import subprocess
import tempfile
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile

from audiotag.audio.decode import Source

from .audio import RATE_HZ, TRACK_WINDOWS, WINDOW_SAMPLES
from .corpus import UNKNOWN_ARTIST
from .labelled import playlist_tracks

DEFINE_SOUND, MP3_FORMAT, SOUND_HEADER_BYTES = 14, 2, 9
SHORTEST_SOUND_BYTES = 20_000  # smaller ones are the interface's clicks
LOFI_SHARE = 4  # the covers are much alike, so one in so many is enough
# The guide names no artists. These pages are where GTZAN's artists may well be.
MAINSTREAM_PAGES = (
    "crunk dirtysouthrap disco eastcoastrap electro electrofunk freestyle funkydrummer gangstarap garage "
    "gfunk goth hinrg hiphop hiphouse industrialrock mc miamibass newjackswing newwave nusoul "
    "progressivehop synthpop turntablism tutorial westcoastrap "
)
Rows = Iterator[tuple[str, str, bytes]]  # file name, artist, contents


def flash_sounds(movie: bytes) -> Iterator[bytes]:
    """The MP3 streams embedded in a Flash file."""
    body = zlib.decompress(movie[8:]) if movie.startswith(b"C") else movie[8:]
    at = (5 + 4 * (body[0] >> 3) + 7) // 8 + 4  # past the frame's size, rate and count
    while at + 2 <= len(body):
        kind, size = divmod(struct.unpack_from("<H", body, at)[0], 64)
        at += 2
        if size == 63:
            (size,) = struct.unpack_from("<I", body, at)
            at += 4
        if kind == DEFINE_SOUND and body[at + 2] >> 4 == MP3_FORMAT:
            yield body[at + SOUND_HEADER_BYTES : at + size]
        at += size


def ishkur(clone: Path) -> Rows:
    """A page of the guide stands in for the artist, so that no style straddles a split."""
    for page in sorted((clone / "v2.5_raw_data").glob("*.swf")):
        sounds = [s for s in flash_sounds(page.read_bytes()) if len(s) > SHORTEST_SOUND_BYTES]
        artist = f"{UNKNOWN_ARTIST if page.stem in MAINSTREAM_PAGES.split() else ''}page_{page.stem}"
        for number, sound in enumerate(sounds):
            yield f"{page.stem}_{number}.mp3", artist, sound


def hits(clone: Path) -> Rows:
    script = (clone / "src/assets/music/answers.js").read_text(encoding="utf-8")
    songs, _ = json.JSONDecoder().raw_decode(script[script.index("[") :])
    for number, song in enumerate(songs):
        for version in ("original", "lofi") if number % LOFI_SHARE == 0 else ("original",):
            file = clone / "public" / song[f"{version}_preview_url"].lstrip("/")
            if file.exists():
                artist = song[f"{version}_artist"].replace(", ", " & ")
                yield f"{version}_{file.name}", artist, file.read_bytes()


def techno(clone: Path) -> Rows:
    """One clip of each track."""
    clips = {file.stem.partition("_")[0]: file for file in sorted(clone.glob("data/clips/*.mp3"))}
    for track, file in clips.items():
        yield file.name, track, file.read_bytes()


def abridged(song: bytes) -> bytes:
    """Evenly spread windows of it, end to end, as FLAC. Halving leaves room for decoders' overshoot."""
    with tempfile.NamedTemporaryFile() as file:
        file.write(song)
        file.flush()
        with Source(file.name) as source:
            count = min(TRACK_WINDOWS, int(source.duration_s * RATE_HZ // WINDOW_SAMPLES))
            starts_s = (np.arange(count) + 0.5) * source.duration_s / count - WINDOW_SAMPLES / RATE_HZ / 2
            windows = [source.window(start_s, WINDOW_SAMPLES, RATE_HZ) for start_s in starts_s]
    flac = io.BytesIO()
    soundfile.write(flac, np.concatenate(windows) / 2, RATE_HZ, format="FLAC")
    return flac.getvalue()


def playlists(clones: Path) -> Rows:
    """From whichever of the repositories are there, each as OWNER/NAME."""
    for name, track in playlist_tracks().items():
        if (clone := clones / track["repository"]).exists():
            song = subprocess.check_output(["git", "-C", clone, "cat-file", "blob", track["blob"]])
            yield name, track["artist"], abridged(song)


def write_source(rows: Rows, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with folder.with_suffix(".csv").open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file)
        table.writerow(["path", "artist"])
        for name, artist, contents in rows:
            (folder / name).write_bytes(contents)
            table.writerow([name, artist])


def main() -> None:
    sources = {"ishkur": ishkur, "hits": hits, "techno": techno, "playlists": playlists}
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("music", *sources):
        parser.add_argument(f"--{name}", type=Path, required=True)
    args = parser.parse_args()
    for name, read in sources.items():
        write_source(read(getattr(args, name)), args.music / name)


if __name__ == "__main__":
    main()
