"""Album agreement: tracks of one album that sound alike support each other's genre."""

import numpy as np

from audiotag.metadata import FileTags
from audiotag.plugin import FloatArray

MAX_TRACKS = 200
"""More files than this under one title are a dumping ground, not an album."""
_NO_ALBUM = frozenset({"", "unknown", "unknown album", "untitled", "non-album tracks", "singles", "misc"})


def album_key(tags: FileTags) -> str | None:
    """Equal for the tracks of one album. A compilation counts as one album for each of its artists."""
    album, artist = (text.casefold().strip(" <>[]()") for text in (tags.album, tags.main_artist))
    return None if album in _NO_ALBUM or not artist else f"{album}\n{artist}"


def agree(genres: FloatArray) -> FloatArray:
    """(n_tracks, n_genres) probabilities -> the same, each drawn toward the tracks that resemble it.

    A track whose scores point elsewhere (cosine under 1/2) has no pull, so an album's odd one out keeps its
    own genre; and a track's own scores always make up at least half of its result.
    """
    unit = genres / np.maximum(np.linalg.norm(genres, axis=1, keepdims=True), 1e-9)
    pull = np.maximum(2 * unit @ unit.T - 1, 0)
    np.fill_diagonal(pull, 0)
    np.fill_diagonal(pull, np.maximum(pull.sum(axis=1), 1))
    return np.asarray(pull @ genres / pull.sum(axis=1, keepdims=True))
