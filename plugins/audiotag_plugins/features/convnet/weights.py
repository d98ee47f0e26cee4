"""Where each network's ONNX file is, and which input it takes."""

from pathlib import Path

from audiotag import home
from audiotag.errors import describe
from audiotag.plugin import AudiotagError, FileError

from .hooks import DOWNLOADS
from .mel import CHOI_FRONT, MUSICNN_FRONT, YAMNET_FRONT, FrontEnd

BUILTIN, CHOI, YAMNET = "builtin", "choi", "yamnet"
ALIASES = {"musicnn": "MSD_musicnn"}
MAX_MEGABYTES = 1000


def front_end(net: str) -> FrontEnd:
    return {CHOI: CHOI_FRONT, YAMNET: YAMNET_FRONT}.get(net, MUSICNN_FRONT)


def pulled_path(name: str) -> Path:
    return home.data_dir("weights") / f"{ALIASES.get(name, name)}.onnx"


def read_network(net: str) -> bytes:
    """`net` is a name or the path of a file."""
    if net == BUILTIN:
        path = Path(__file__).with_name("builtin.onnx")
    elif net in DOWNLOADS:
        path = pulled_path(net)
        if not path.exists():
            raise AudiotagError(f"the network {net} is not here yet; run: audiotag pull {net}")
    else:
        path = Path(net).expanduser()
    try:
        if path.stat().st_size > MAX_MEGABYTES * 1e6:
            raise FileError(path, f"larger than the limit for a network, {MAX_MEGABYTES} MB")
        return path.read_bytes()
    except OSError as error:
        raise FileError(path, describe(error)) from error
