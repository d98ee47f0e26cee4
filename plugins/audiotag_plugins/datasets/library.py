"""The user's own music, labelled by the genres in its tags. Values that audiotag wrote are never learnt."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from audiotag.errors import log
from audiotag.learning.labels import label_key, name_some, usual_spellings
from audiotag.learning.splits import artist_keys
from audiotag.metadata.policy import split_value
from audiotag.plugin import Corpus, Dataset, FileError, Progress, Track
from audiotag_plugins.datasets.layout import audio_files, need_folder
from audiotag_plugins.datasets.tags import artist_of, read_all_tags

COMPOUNDS = frozenset(map(label_key, ("Pop/Rock", "Singer/Songwriter")))
"""Single genres of AllMusic and iTunes. Split, the first would teach that metal is Pop."""


@dataclass(frozen=True)
class Library(Dataset):
    """A track teaches the first of its genres that is common enough to learn."""

    min_tracks: int = 10
    min_artists: int = 3
    """With fewer, a tagger learns the artists, not the genre. A track that names none counts as one."""

    def __post_init__(self) -> None:
        if min(self.min_tracks, self.min_artists) < 1:
            raise ValueError("min_tracks and min_artists must be 1 or more")

    def load(self, data: Path | None, progress: Progress) -> Corpus:
        folder = need_folder(data, "library", "music that has genre tags")
        files = audio_files(folder)
        tagged = [
            (path, genres, artist_of(tags))
            for path, tags in zip(files, read_all_tags(files, progress), strict=True)
            if (genres := [name for value in tags.user_genres for name in _split(value)])
        ]
        if not tagged:
            raise FileError(folder, f"none of its {len(files)} audio files has a genre tag of your own")
        spelt = usual_spellings(name for _, genres, _ in tagged for name in genres)
        everything = [
            Track(path, {spelt[name]: 1 for name in genres}, artist) for path, genres, artist in tagged
        ]
        tracks = _first_of(everything, self._common(everything))
        kept = self._common(tracks)  # a genre that mostly comes second may now be rare
        tracks = _first_of(everything, kept)
        if dropped := sorted(set(spelt.values()) - kept):
            log.warning(
                "Left out genres that are the main one of fewer than %d tracks or %d artists: %s",
                self.min_tracks,
                self.min_artists,
                name_some(dropped),
            )
        if len(kept) < 2:
            raise FileError(
                folder,
                f"training needs two genres, and {'only one is' if kept else 'none is'} common enough",
                "tag more music, or lower the bar, as in --dataset library:min_tracks=4,min_artists=1",
            )
        log.info("Found %d common genres, in %d of %d files", len(kept), len(tracks), len(files))
        return Corpus(tracks, default_split="artist" if any(track.artist for track in tracks) else "10fold")

    def _common(self, tracks: list[Track]) -> set[str]:
        artists = defaultdict(list)
        for track in tracks:
            for genre in track.labels:
                artists[genre].append(artist_keys(track.artist) or track.path)
        return {
            genre
            for genre, of_tracks in artists.items()
            if len(of_tracks) >= self.min_tracks and len(set(of_tracks)) >= self.min_artists
        }


def _split(value: str) -> list[str]:
    """`Rock; Pop` and `Rock/Pop` are two genres each, as players read them."""
    names = (
        name.removeprefix("& ")
        for part in value.split(";")
        for name in ([part.strip()] if label_key(part) in COMPOUNDS else split_value(part))
    )
    return [name for name in names if any(map(str.isalnum, name))]


def _first_of(tracks: list[Track], genres: set[str]) -> list[Track]:
    firsts = (next((genre for genre in track.labels if genre in genres), None) for track in tracks)
    return [Track(t.path, {first: 1}, t.artist) for t, first in zip(tracks, firsts, strict=True) if first]
