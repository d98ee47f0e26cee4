"""Which free-form tags of the listening games are genres or moods, and so go to those metadata fields."""

from collections.abc import Iterable

from audiotag.plugin import LabelKind

GENRES = frozenset(
    {
        *("ambient", "baroque", "blues", "celtic", "classical", "country", "dance", "disco", "electro"),
        *("electronic", "electronica", "folk", "funk", "hard rock", "heavy metal", "hip hop", "house"),
        *("industrial", "jazz", "jungle", "medieval", "metal", "new age", "opera", "pop", "punk", "rap"),
        *("reggae", "rock", "soft rock", "soul", "techno", "trance", "world"),
    }
)
MOODS = frozenset({"calm", "dark", "eerie", "happy", "mellow", "sad", "scary", "upbeat"})


def kinds_of(tags: Iterable[str]) -> dict[str, LabelKind]:
    return {tag: "genre" if tag in GENRES else "mood" if tag in MOODS else "other" for tag in tags}
