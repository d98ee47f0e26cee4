"""The labels that the default tagger learns from: the sources' own, and ours from two tables."""

import re
import tomllib
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from .corpus import Clip, artist_key, gtzan_artists, list_clips, read_table, table_rows
from .vocabulary import PARENT, VOICES

# The first pattern that matches a page of Ishkur's guide gives its genres.
PAGES = {
    "tutorial|mc|t[rb]-...|technics|amenbreak|funkydrummer|goth|metalcore|industrialrock|soundcollage"
    "|musiqueconcrete|electronicclassical|electronicpsychedelia|turntablism|newwave|ethereal": "",
    "ambient|darkambient|newage": "Ambient",
    "ambient.*|illbient|minimalism": "Electronic+Ambient",
    "gabberhouse|bootyhouse|nottrance": "Electronic",
    ".*house|garage|speedgarage": "House",
    ".*techno": "Techno",
    ".*trance|buttrockgoa|psytekk": "Trance",
    ".*jungle|.*step|.*dnb|drumnbass|jumpup|liquidfunk|neurofunk": "Drum & Bass",
    ".*rap|crunk|gfunk|hiphop|progressivehop": "Hip-Hop",
    "abstracthiphop|miamibass": "Hip-Hop+Electronic",
    "disco|italodisco|hinrg": "Disco",
    "electrofunk": "Funk",
    "nusoul|newjackswing": "R&B",
    "synthpop|jpop|freestyle|eurodance|eurobeat": "Electronic+Pop",
    ".*": "Electronic",
}
# By the start of a clip's name: genres, voice. These are model-labelled too, but for the techno.
FOLDERS = {
    "techno/": ("Techno", ""),
    "hits/lofi_": ("Lo-Fi", "instrumental"),
    "debian/wesnoth": ("Classical", "instrumental"),
    "debian/singularity": ("Ambient+Electronic", "instrumental"),
    "debian/fretsonfire-songs-muldjord": ("Metal", "instrumental"),
    "debian/": ("", "instrumental"),
}
# These sources' tables have a column of genres, in which each of these patterns stands for one of ours.
TABLED_SOURCES = ("classical", "deam", "deam2014")
TABLE_WORDS = {
    "hip-hop|rap": "Hip-Hop",
    "soulrb": "Soul",
    "folk|songwriter": "Folk",
    **{genre: genre for genre in ("Blues", "Classical", "Country", "Electronic", "Jazz", "Pop", "Rock")},
}
TOO_VAGUE = "experimental|international|world|spoken|fusion"
HUMAN_SOURCES = ("gtzan", "ishkur", "techno", *TABLED_SOURCES)
# So that the mix of genres resembles a collection more than it does our sources. DEAM's labels are loose.
SOURCE_WEIGHTS = {"ishkur": 0.7, "techno": 0.15, "gtzan": 1.2, "deam": 0.3, "deam2014": 0.3}
UNSUNG = {"Jazz", "Latin", "Electronic", "House", "Ambient", "Classical"}


@dataclass
class Labelled:
    clip: Clip
    genres: list[str] = field(default_factory=list)
    """The likeliest first."""
    voice: str = ""
    quadrant: str = ""
    weight: float = 1.0


def with_parents(key: str) -> list[str]:
    genres = key.split("+") if key else []
    return genres + [PARENT[genre] for genre in genres if genre in PARENT]


def table_genres(text: str) -> str:
    """Our genres, in the order in which the text names them."""
    if re.search(TOO_VAGUE, text, re.IGNORECASE):
        return ""
    found = {genre: re.search(pattern, text, re.IGNORECASE) for pattern, genre in TABLE_WORDS.items()}
    return "+".join(sorted(filter(found.get, found), key=lambda genre: found[genre].start()))


def by_artist(file: Path) -> list[dict[str, str]]:
    """Artist key -> label, for each table of a file like artists.toml."""
    return [
        {artist_key(name.strip()): label for label, names in table.items() for name in names.split("|")}
        for table in tomllib.loads(file.read_text(encoding="utf-8")).values()
    ]


def model_labels() -> tuple[dict[str, str], dict[str, str]]:
    """Artist key -> genres, and artist key -> voice."""
    genres, voices = by_artist(Path(__file__).with_name("artists.toml"))
    sung = {
        artist: "male"
        for artist, key in genres.items()
        if key == "Jazz+Pop" or not UNSUNG & set(key.split("+"))
    }
    return genres, sung | voices


def playlist_tracks() -> dict[str, dict[str, str]]:
    """The rows of playlists.csv, by the name of the clip's file."""
    return {f"{row['blob']}.flac": row for row in read_table(Path(__file__).with_name("playlists.csv"))}


def gtzan_clips(gtzan: Path) -> list[Clip]:
    artists = gtzan_artists(gtzan)
    paths = sorted(path for path in gtzan.glob("genres/*/*") if path.stem in artists)
    return [Clip(path, f"gtzan/{path.name}", artists[path.stem] or path.stem) for path in paths]


def labelled_clips(music: Path, gtzan: Path) -> list[Labelled]:
    """Every clip, with whatever is known of it."""
    genres, voices = model_labels()
    rows, tracks = table_rows(music), playlist_tracks()
    clips = list_clips(music) + gtzan_clips(gtzan)
    counts = Counter((clip.source, artist_key(clip.artist)) for clip in clips)
    items = []
    for clip in clips:
        artist, row = artist_key(clip.artist), rows.get(clip.name, {})
        known = genres.get(artist, ""), voices.get(artist, "")
        key, voice = next((labels for start, labels in FOLDERS.items() if clip.name.startswith(start)), known)
        if clip.source == "ishkur":
            page = clip.path.stem.rpartition("_")[0]
            key = next(label for pattern, label in PAGES.items() if re.fullmatch(pattern, page))
        elif clip.source in TABLED_SOURCES:
            key = table_genres(row["genre"])
        elif clip.source == "playlists":
            key, voice = tracks[clip.path.name]["genres"], tracks[clip.path.name]["voice"]
        elif clip.source == "gtzan":
            own = clip.path.parent.name.replace("hiphop", "hip-hop").title()
            key = "+".join(dict.fromkeys([own, *with_parents(key)]))
            voice = "instrumental" if own == "Classical" else voice
        item = Labelled(clip, with_parents(key), VOICES.get(voice, ""), row.get("quadrant", ""))
        item.weight = SOURCE_WEIGHTS.get(clip.source, 1) / counts[clip.source, artist] ** 0.35
        items.append(item)
    return items
