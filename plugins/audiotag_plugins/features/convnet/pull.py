"""Fetch a published network, or find it on disk; check it, convert it and keep the result."""

import hashlib
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import numpy as np

from audiotag import home
from audiotag.download import download
from audiotag.errors import describe, log
from audiotag.learning.tagger import SUFFIX
from audiotag.plugin import AudiotagError, FileError, Progress

from .checkpoint import read_checkpoint
from .mel import BANDS
from .runtime import Network
from .tags import own_tagger
from .weights import ALIASES, CHOI, YAMNET, front_end, pulled_path

HOST = "https://raw.githubusercontent.com"
MUSICNN = "jordipons/musicnn/516acb2a0ff5ef73f64547898e018e793152c506/musicnn"
COMPACT_CNN = "keunwoochoi/music-auto_tagging-keras/a3e105d0c4c529c512cc197ad8770ff1cc52aa32/compact_cnn"
TFLITE_SUPPORT = (
    "tensorflow/tflite-support/dd3362ea685bb7ab1f7268c81ec567d3b720ae57"
    "/tensorflow_lite_support/cc/test/testdata/task/audio"
)
INDEX, DATA = ".index", ".data-00000-of-00001"
YAMNET_FILE = "yamnet_audio_classifier_with_metadata.tflite"
LARGEST_BYTES = 20_000_000
PROBE_TOLERANCE = 1e-3


@dataclass(frozen=True)
class Published:
    """A network's files, and how it must answer."""

    folder: str
    sha256: dict[str, str]
    """By file name."""
    probe: float
    """What `probe` gives for a conversion that agrees with the original framework."""


PUBLISHED = {
    "MSD_musicnn": Published(
        f"{MUSICNN}/MSD_musicnn",
        {
            INDEX: "87f3e0f3550c8d3bafc840374003e5c8af5eeb5ecf6add61af09a7822d3282c8",
            DATA: "8579734ee6388f799ed0def4bbd0d1fdcbeaf213ef2a9dc860917bd76a303de6",
        },
        27.3857,
    ),
    "MSD_vgg": Published(
        f"{MUSICNN}/MSD_vgg",
        {
            INDEX: "50e499238457558bba9f34f8b84d4afb8279afd43520cdf0a4fdf805a49c9ca3",
            DATA: "9683d756b8311146534f333502ebf4a2a78a3e320c54ab0411dff6186d8375fc",
        },
        12.1181,
    ),
    "MTT_musicnn": Published(
        f"{MUSICNN}/MTT_musicnn",
        {
            INDEX: "da2d7bb670b2b31e9bc441bb1bd75eca31b5b061f963cc1f9630c1aff3238f57",
            DATA: "041f3935e981a65cea739842d30c188d3a7d2adf4410955c8668eb3de4a5acab",
        },
        44.7366,
    ),
    "MTT_vgg": Published(
        f"{MUSICNN}/MTT_vgg",
        {
            INDEX: "4b0d3d2d02bbe0919c063c1fb74bfa9018ac3517e362d681b07444d4207a5f5f",
            DATA: "458f5c8bcecc086a3bba3dce83809df6da6e0a3560a59ddd84711bf3d5fd8303",
        },
        9.9998,
    ),
    CHOI: Published(
        COMPACT_CNN,
        {"weights_theano.hdf5": "caf89f811415691fbb245be7eef394b9cebd787d7e3f78e29695972141cf2a08"},
        17.2483,
    ),
    YAMNET: Published(
        TFLITE_SUPPORT,
        {YAMNET_FILE: "10c95ea3eb9a7bb4cb8bddf6feb023250381008177ac162ce169694d05c317de"},
        6.8398,
    ),
}


def probe(model: bytes, bands: int = BANDS) -> float:
    """The length of the network's embedding of a fixed pattern."""
    network = Network(model, bands)
    pattern = 2 + np.sin(np.outer(np.arange(network.patch_frames), np.arange(bands)) / 50)
    return float(np.linalg.norm(network.run(pattern, "embedding")))


def _candidates(source: Path, name: str) -> Iterator[bytes]:
    """What might be the file `name`: in a wheel, under a folder, or a given file and its neighbours."""
    if source.is_file() and zipfile.is_zipfile(source):
        with zipfile.ZipFile(source) as wheel:
            for member in wheel.infolist():
                if PurePosixPath(member.filename).name == name and member.file_size < LARGEST_BYTES:
                    yield wheel.read(member)
    # A file may be an archive and the weights too: YAMNet's ends in a zipped list of its classes.
    paths = source.rglob(f"*{name}") if source.is_dir() else [source, *source.parent.glob(name)]
    yield from (path.read_bytes() for path in paths if path.stat().st_size < LARGEST_BYTES)


def _find(source: Path, name: str, sha256: str) -> bytes:
    try:
        for contents in _candidates(source, name):
            if hashlib.sha256(contents).hexdigest() == sha256:
                return contents
    except (OSError, zipfile.BadZipFile) as error:
        raise FileError(source, describe(error)) from error
    raise FileError(source, f"holds no {name} with this network's checksum")


def _download(net: str, file: str, progress: Progress) -> bytes:
    published = PUBLISHED[net]
    url, target = f"{HOST}/{published.folder}/{file}", home.cache_dir("downloads") / f"{net}-{file}"
    try:
        return download(url, target, sha256=published.sha256[file], progress=progress).read_bytes()
    except AudiotagError as error:
        raise AudiotagError(
            f"{error}; get that folder's files another way, and pass --from FOLDER"
        ) from error


def _convert(net: str, files: dict[str, bytes]) -> bytes:
    try:
        from . import choi, musicnn

        if net == YAMNET:
            from . import yamnet
    except ImportError as error:
        remedy = 'run `pip install ".[pretrained]"` in a clone of audiotag'
        raise AudiotagError(f"converting a network needs {error.name}; {remedy}") from error
    if net == CHOI:
        return choi.to_onnx(choi.read_layers(*files.values()))
    if net == YAMNET:
        return yamnet.to_onnx(yamnet.read_layers(*files.values()))
    return musicnn.to_onnx(read_checkpoint(files[INDEX], files[DATA]))


def _is_sound(net: str) -> bool:
    try:
        answer = probe(pulled_path(net).read_bytes(), front_end(net).bands)
        return bool(np.isclose(answer, PUBLISHED[net].probe, rtol=PROBE_TOLERANCE))
    except Exception:  # absent or damaged; onnxruntime's errors share no other base
        return False


def pull(name: str, source: Path | None, progress: Progress) -> Path:
    """Make `convnet:net=NAME` usable and, for musicnn's networks, `--tagger NAME`."""
    net = ALIASES.get(name, name)
    published, path = PUBLISHED[net], pulled_path(net)
    if not _is_sound(net):
        files = {
            file: _find(source, file, sha256) if source else _download(net, file, progress)
            for file, sha256 in published.sha256.items()
        }
        path.write_bytes(_convert(net, files))
        if not _is_sound(net):
            path.unlink()
            raise AudiotagError(f"the converted {net} gives wrong answers here; try another onnxruntime")
    log.info("Use it with --feature convnet:net=%s", name)
    if net not in (CHOI, YAMNET):
        tagger = home.data_dir("taggers") / f"{name}{SUFFIX}"
        if not tagger.exists():
            own_tagger(net).save(tagger)
        log.info("or its own tags with --tagger %s", name)
    return path
