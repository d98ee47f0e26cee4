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
        for state in ("cold", "unchanged"):
            cost = measure(AUDIOTAG, "tag", work / "library", home=work / f"home{count}")
            print(f"{count:6} files  {state:10} {cost}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("song", type=Path, help="a four-minute MP3")
    parser.add_argument("--files", type=int, nargs="*", default=[5000, 50_000], help="needs 3 GB for 50,000")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        long_files(arguments.song, Path(work))
        many_files(arguments.song, Path(work), sorted(arguments.files))


if __name__ == "__main__":
    main()
