"""GTZAN (Tzanetakis and Cook, 2002): 100 clips of 30 s in each of ten genres, named like `jazz.00054.wav`."""

import functools
import re
import shutil
import tarfile
import tempfile
import zlib
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from audiotag import home
from audiotag.download import download
from audiotag.errors import describe, log
from audiotag.plugin import AudiotagError, Corpus, Dataset, FileError, Progress, Split, Track, no_progress
from audiotag.tables import read_text
from audiotag_plugins.datasets.layout import audio_files, find_file, need_folder, split_of

AUDIO_URL = "https://huggingface.co/datasets/marsyas/gtzan/resolve/main/data/genres.tar.gz"
SPLITS_URL = (
    "https://raw.githubusercontent.com/jongpillee/music_dataset_split/"
    "07e855758f180ac8bdc0e3abebbde19277094681/GTZAN_split/"
)
INDEX_URL = "https://raw.githubusercontent.com/boblsturm/GTZAN/fedc781026cf1a20034830f8071c98d93a422016/"
LISTS = {
    "train_filtered.txt": (SPLITS_URL, "2b04966cef1486f1a7767b74271533fa23e220388db804a1937835e1fc4fa3fa"),
    "valid_filtered.txt": (SPLITS_URL, "f8fbee7c52397a0e0f3a91dc54fedecb2e27f5bdc9a9daeab8cb10d077e26956"),
    "test_filtered.txt": (SPLITS_URL, "09cafa6a89ce0a27f30ed250d56ecb4d03c22fffb5a693f96c7ae655ee02ac72"),
    "index.txt": (INDEX_URL, "52b42c6a5a309caae4a4ac1b5ca24ac9959508033735a0237e57b198ec77987e"),
}
GENRES = {
    name.replace("-", "").lower(): name
    for name in (
        "Blues",
        "Classical",
        "Country",
        "Disco",
        "Hip-Hop",
        "Jazz",
        "Metal",
        "Pop",
        "Reggae",
        "Rock",
    )
}
STEM = re.compile(rf"(?:{'|'.join(GENRES)})\.000[0-9]{{2}}", re.IGNORECASE)
N_CLIPS = 1_000
MAX_CLIP_BYTES = 4 << 20
AUDIO_SIGNATURES = {".wav": b"RIFF", ".au": b".snd"}


@dataclass(frozen=True)
class Gtzan(Dataset):
    url: str = AUDIO_URL
    """Where to get `genres.tar.gz`, if there is no `--data`."""

    def load(self, data: Path | None, progress: Progress) -> Corpus:
        folder = need_folder(data or self._download(progress), "gtzan", "the ten genre folders")
        clips = {path.stem.lower(): path for path in audio_files(folder) if STEM.fullmatch(path.stem)}
        if not clips:
            raise FileError(
                folder,
                "no GTZAN clips, such as jazz.00054.wav, are here",
                "for other music, use --dataset folder",
            )
        if len(clips) < N_CLIPS:
            log.warning("%s has %d of GTZAN's %d clips", folder, len(clips), N_CLIPS)
        stems = sorted(clips)
        index = find_file(folder, "index.txt")
        artists = _artists(index, stems) if index else [""] * len(stems)
        return Corpus(
            [
                Track(clips[s], {GENRES[s.split(".")[0]]: 1}, artist)
                for s, artist in zip(stems, artists, strict=True)
            ],
            splits={"filtered": functools.partial(_filtered_split, folder, stems)},
            plain_folds=True,
            find_artists=lambda: _artists(_find_list(folder, "index.txt"), stems),
        )

    def _download(self, progress: Progress) -> Path:
        downloads = home.cache_dir("downloads")
        folder = downloads / "gtzan"
        if len(list(folder.glob("*/*.000??.*"))) == N_CLIPS:
            return folder
        log.info("Downloading GTZAN (1.2 GB) to %s. If you have a copy, pass --data FOLDER instead.", folder)
        with tempfile.TemporaryDirectory(dir=downloads, prefix="gtzan-") as staging:
            try:
                archive = download(self.url, Path(staging, "genres.tar.gz"), progress=progress)
                _unpack(archive, Path(staging, "gtzan"), progress)
            except (AudiotagError, OSError, EOFError, ValueError, tarfile.TarError, zlib.error) as error:
                raise AudiotagError(
                    f"cannot get GTZAN: {describe(error)}; if you have a copy, pass --data FOLDER"
                ) from error
            shutil.rmtree(folder, ignore_errors=True)
            Path(staging, "gtzan").replace(folder)
        return folder


def _unpack(archive: Path, folder: Path, progress: Progress) -> None:
    """Takes only regular files with a clip's name, and chooses their paths itself, so none can escape."""
    stems: set[str] = set()
    with tarfile.open(archive, "r:gz") as tar:
        for member in tar:
            name = PurePosixPath(member.name.lower())
            if not (member.isfile() and name.suffix in AUDIO_SIGNATURES and STEM.fullmatch(name.stem)):
                continue
            source = tar.extractfile(member) if member.size <= MAX_CLIP_BYTES else None
            audio = source.read() if source else b""
            if not audio.startswith(AUDIO_SIGNATURES[name.suffix]) or name.stem in stems:
                raise AudiotagError(f"{name.name} in the archive is not that clip")
            genre = folder / name.stem.split(".")[0]
            genre.mkdir(parents=True, exist_ok=True)
            (genre / name.name).write_bytes(audio)
            stems.add(name.stem)
            progress("Unpacking", len(stems), N_CLIPS)
    if len(stems) < N_CLIPS:
        raise AudiotagError(f"the archive has {len(stems)} of the {N_CLIPS} clips")


def _find_list(folder: Path, name: str) -> Path:
    """From the data folder, or else downloaded once."""
    url, sha256 = LISTS[name]
    try:
        target = home.cache_dir("downloads") / "gtzan-lists" / name
        return find_file(folder, name) or download(url + name, target, sha256=sha256, progress=no_progress)
    except AudiotagError as error:
        raise AudiotagError(f"this split needs {name}: {error}. Save that file in {folder}") from error


def _artists(index: Path, stems: list[str]) -> list[str]:
    """Its lines read `blues.00000.wav ::: artist ::: title`."""
    entries = re.findall(rf"({STEM.pattern})\S*\s*:::(.*?):::", read_text(index), re.IGNORECASE)
    by_stem = {stem.lower(): artist.strip() for stem, artist in entries}
    return [by_stem.get(stem, "") for stem in stems]


def _filtered_split(folder: Path, stems: list[str]) -> Split:
    part_of: dict[str, str] = {}
    for part in ("train", "valid", "test"):
        path = _find_list(folder, f"{part}_filtered.txt")
        listed = STEM.findall(read_text(path).lower())
        if not listed:
            raise FileError(path, "it lists no GTZAN clips")
        for stem in listed:
            if part_of.setdefault(stem, part) != part:
                raise FileError(path, f"{stem} is also in the {part_of[stem]} list")
    return split_of(part_of.get(stem, "") for stem in stems)
