"""One subfolder for each label, with its audio at any depth."""

from dataclasses import dataclass
from pathlib import Path

from audiotag.errors import log
from audiotag.plugin import Corpus, Dataset, FileError, Progress, Track
from audiotag_plugins.datasets.layout import audio_files, need_folder
from audiotag_plugins.datasets.tags import artist_of, read_all_tags

LAYOUT = "one subfolder of audio for each label"


@dataclass(frozen=True)
class Folder(Dataset):
    def load(self, data: Path | None, progress: Progress) -> Corpus:
        folder = need_folder(data, "folder", LAYOUT)
        files = audio_files(folder)
        labelled = [path for path in files if path.parent != folder]
        if not labelled:
            raise FileError(folder, "no subfolder holds audio", f"--data must hold {LAYOUT}")
        if len(labelled) < len(files):
            log.warning("Left out files that are in no subfolder: %d", len(files) - len(labelled))
        return Corpus(
            [
                Track(path, {path.relative_to(folder).parts[0]: 1}, artist_of(tags))
                for path, tags in zip(labelled, read_all_tags(labelled, progress), strict=True)
            ]
        )
