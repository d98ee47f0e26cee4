"""Where the tag lies in each file format, chosen by content.

mutagen's own saving drops or rewrites fields that it does not understand, so a write here splices new entries
among the raw old ones. mutagen then serves as an independent reader of the result.
"""

from audiotag.metadata.containers.apev2 import ApeFile
from audiotag.metadata.containers.asf import HEADER as ASF_HEADER
from audiotag.metadata.containers.asf import Asf
from audiotag.metadata.containers.base import Container
from audiotag.metadata.containers.flac import Flac
from audiotag.metadata.containers.iff import Iff
from audiotag.metadata.containers.mp4 import Mp4
from audiotag.metadata.containers.mpeg import Mpeg
from audiotag.metadata.containers.ogg import Ogg
from audiotag.metadata.dialects.id3 import read_stack
from audiotag.metadata.source import Source

__all__ = ["Container", "open_container"]


def open_container(source: Source) -> Container:
    """Parse a file. Raises Unwritable if its tags are damaged or too large."""
    stack = read_stack(source)
    start = sum(tag.n_bytes for tag in stack)
    magic = source.peek(start, 16)
    container: Container
    if magic.startswith(b"fLaC"):
        container = Flac(source, start)
    elif magic.startswith(b"OggS"):
        container = Ogg(source, start)
    elif magic[:4] + magic[8:12] in (b"RIFFWAVE", b"FORMAIFF", b"FORMAIFC"):
        container = Iff(source, start)
    elif magic.startswith((b"wvpk", b"MAC ", b"MPCK", b"MP+")):
        container = ApeFile(source, start)
    elif not stack and magic[4:8] == b"ftyp":
        container = Mp4(source)
    elif not stack and magic == ASF_HEADER:
        container = Asf(source)
    else:
        return Mpeg(source, stack)
    container.other_tags[:0] = [tag.entries for tag in stack]
    return container
