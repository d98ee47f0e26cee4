"""Which tracks there are, who made them, and which the network may learn from.

The music folder has one subfolder per source. A table `<source>.csv` beside it (path, artist)
names the artists; without one, a track's artist is its folder.
"""

import csv
import re
import unicodedata
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

AUDIO_SUFFIXES = {".mp3", ".ogg", ".opus", ".flac", ".wav", ".m4a"}
UNKNOWN_ARTIST = "?"  # starts the name of an artist who might be anyone
VALIDATION_SHARE = 16  # one artist in so many
_JOINERS = re.compile(r"\s*(?:[&/;+(]|\b(?:and|with|feat|featuring|ft)\b\.?)\s*")
_FILLERS = {"the", "and", "his", "her", "band", "orchestra", "trio", "quartet", "quintet", "various"}


@dataclass(frozen=True)
class Clip:
    path: Path
    name: str
    """Its path within the music folder."""
    artist: str

    @property
    def source(self) -> str:
        return self.name.partition("/")[0]

    @property
    def is_validation(self) -> bool:
        return zlib.crc32(artist_key(self.artist).encode()) % VALIDATION_SHARE == 0


def credited_names(artist: str) -> list[frozenset[str]]:
    """Each act in a credit, then all of it, as sets of words: "Brown, James" is "James Brown"."""
    plain = unicodedata.normalize("NFKD", artist).encode("ascii", "ignore").decode().lower()
    plain = re.sub(r"\[.*?\]", "", re.sub(r"\b!\b", "i", plain))  # "Heart [1]", "P!nk"
    acts = (re.findall(r"\w+", re.sub(r"[.']", "", act)) for act in [*_JOINERS.split(plain), plain])
    return [words for act in acts if (words := frozenset(act) - _FILLERS)]


def artist_key(artist: str) -> str:
    """The first credited act, spelled one way."""
    names = credited_names(artist)
    return " ".join(sorted(names[0])) if names else artist


def gtzan_artists(gtzan: Path) -> dict[str, str]:
    """Clip stem -> artist, from Sturm's index. The artist is empty where it is unknown."""
    lines = (gtzan / "index.txt").read_text(encoding="utf-8", errors="replace").splitlines()
    rows = (line.split(":::") for line in lines if ":::" in line and not line.startswith("#"))
    return {Path(row[0].strip()).stem: row[1].strip() for row in rows}


def acts_of(artists: Iterable[str]) -> set[frozenset[str]]:
    return {act for artist in artists for act in credited_names(artist)}


def shares_an_act(artist: str, acts: set[frozenset[str]]) -> bool:
    """Errs towards yes: "Jimi Hendrix Experience" counts as "Jimi Hendrix"."""
    return any(
        name == act or (min(len(name), len(act)) > 1 and (name < act or act < name))
        for name in credited_names(artist)
        for act in acts
    )


def read_table(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def table_rows(music: Path) -> dict[str, dict[str, str]]:
    """By the clip's name."""
    return {f"{table.stem}/{row['path']}": row for table in music.glob("*.csv") for row in read_table(table)}


def list_clips(music: Path) -> list[Clip]:
    artists = {name: row["artist"] for name, row in table_rows(music).items()}
    clips = []
    for folder in sorted(music.iterdir()):
        for path in sorted(folder.rglob("*")):
            if path.suffix.lower() in AUDIO_SUFFIXES and not path.is_symlink():
                name = path.relative_to(music).as_posix()
                clips.append(Clip(path, name, artists.get(name) or name.rpartition("/")[0]))
    return clips


def without_gtzan_artists(clips: list[Clip], gtzan: Path) -> list[Clip]:
    acts = acts_of(gtzan_artists(gtzan).values())
    return [
        clip
        for clip in clips
        if not (clip.artist.startswith(UNKNOWN_ARTIST) or shares_an_act(clip.artist, acts))
    ]
