"""Time and memory of `tag` as files grow long and libraries grow large."""

import argparse
import io
import tempfile
from pathlib import Path

import mutagen.wave
import numpy as np
import soundfile
from library import ffmpeg
from measure import AUDIOTAG, measure
from mutagen.id3 import TALB, TPE1

from audiotag.audio.decode import load

CLIP_S, CLIP_RATE_HZ, ALBUM_TRACKS = 3.1, 8000, 10


def long_files(song: Path, work: Path) -> None:
    mix = work / f"mix{song.suffix}"
    ffmpeg("-stream_loop", -1, "-i", song, "-t", 3 * 3600, "-c", "copy", mix)
    for options in ([], ["--whole"], ["--write-tags"]):
        for name, path in (("song", song), ("three hours", mix)):
            if path == mix or "--write-tags" not in options:
                print(
                    f"{name:12} {' '.join(options):13} {measure(AUDIOTAG, 'tag', path, *options)}", flush=True
                )


def many_files(song: Path, work: Path, counts: list[int]) -> None:
    """Distinct clips in albums of ten. They are short, so that the cost of each file as such stands out."""
    audio, made = load(song, CLIP_RATE_HZ), 0
    length = int(CLIP_S * CLIP_RATE_HZ)
    starts = np.random.default_rng(0).permutation(len(audio) - length)
    for count in counts:
        for number in range(made, count):
            album = number // ALBUM_TRACKS
            data = io.BytesIO()
            soundfile.write(data, audio[starts[number] :][:length], CLIP_RATE_HZ, format="WAV")
            data.seek(0)
            wave = mutagen.wave.WAVE(data)
            wave.add_tags()
            wave.tags.add(TALB(text=f"Album {album}"))
            wave.tags.add(TPE1(text=f"Artist {album // 5}"))
            wave.save(data)
            path = work / "library" / f"Album {album}" / f"Track {number}.wav"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data.getvalue())
        made = count
        _tag_twice(f"{count} clips", work / "library", work / f"home{count}")


def many_links(tracks: list[Path], work: Path, count: int) -> None:
    """A recheck of full-length tracks also replays the rule that ends listening. Links save disk space."""
    for number in range(count):
        track = tracks[number % len(tracks)]
        link = work / "links" / str(number // ALBUM_TRACKS) / f"{number}{track.suffix}"
        link.parent.mkdir(parents=True, exist_ok=True)
        link.hardlink_to(track)
    _tag_twice(f"{count} links", work / "links", work / "home")


def _tag_twice(what: str, folder: Path, home: Path) -> None:
    for state in ("cold", "unchanged"):
        print(f"{what:12} {state:13} {measure(AUDIOTAG, 'tag', folder, home=home)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path, help="where compare.py built its library; needs 3 GB more")
    parser.add_argument("--files", type=int, nargs="+", default=[5000, 50_000])
    arguments = parser.parse_args()
    tracks = sorted((arguments.work / "tracks").iterdir())
    with tempfile.TemporaryDirectory(dir=arguments.work) as work:
        long_files(tracks[0], Path(work))
        many_files(tracks[0], Path(work), sorted(arguments.files))
        many_links([track for track in tracks if track.suffix == ".m4a"], Path(work), max(arguments.files))


if __name__ == "__main__":
    main()
