"""The Homburg set: 1,886 clips of 10 s, as `<genre>/<Artist>-<Title>.mp3`."""

from dataclasses import dataclass
from pathlib import Path

from audiotag.plugin import Corpus, Dataset, FileError, Progress, Track
from audiotag_plugins.datasets.layout import audio_files, need_folder

GENRES = {
    "alternative": "Alternative",
    "blues": "Blues",
    "electronic": "Electronic",
    "folkcountry": "Folk & Country",
    "funksoulrnb": "Funk & Soul",
    "jazz": "Jazz",
    "pop": "Pop",
    "raphiphop": "Hip-Hop",
    "rock": "Rock",
}
LAYOUT = "the nine genre folders from https://www-ai.cs.tu-dortmund.de/audio.html"


@dataclass(frozen=True)
class Homburg(Dataset):
    def load(self, data: Path | None, progress: Progress) -> Corpus:
        folder = need_folder(data, "homburg", LAYOUT)
        tracks = [
            Track(path, {GENRES[genre]: 1}, path.stem.partition("-")[0].replace("_", " ").strip())
            for path in audio_files(folder)
            if (genre := path.parent.name.lower()) in GENRES
        ]
        if not tracks:
            raise FileError(folder, "none of Homburg's clips are here", f"--data must hold {LAYOUT}")
        return Corpus(tracks, plain_folds=True)
