"""Bounded reading of a file's bytes, and the limits that every parser shares."""

import io
from collections.abc import Iterable, Iterator, Sized
from typing import BinaryIO

MAX_TAG_BYTES = 32 * 2**20
MAX_PARTS = 100_000
"""The most fields in a tag, or chunks, blocks or atoms in one list."""
_CHUNK_BYTES = 2**18

Piece = bytes | range
"""Part of a file: literal bytes, or a range of an existing file's bytes."""


class Unwritable(Exception):
    """The content cannot be tagged without harm. The message says why."""


def require(condition: object, damaged_part: str) -> None:
    if not condition:
        raise Unwritable(f"its {damaged_part} is damaged or cut off")


def check_size(n_bytes: int) -> None:
    if n_bytes > MAX_TAG_BYTES:
        raise Unwritable(f"its tags are larger than the limit of {MAX_TAG_BYTES >> 20} MB")


def check_count(parts: Sized) -> None:
    if len(parts) > MAX_PARTS:
        raise Unwritable(f"it has more than the limit of {MAX_PARTS:,} fields or blocks")


def little(data: bytes, at: int = 0, n_bytes: int = 4) -> int:
    return int.from_bytes(data[at : at + n_bytes], "little")


def big(data: bytes, at: int = 0, n_bytes: int = 4) -> int:
    return int.from_bytes(data[at : at + n_bytes], "big")


class Source:
    """A file open for reading."""

    def __init__(self, file: BinaryIO) -> None:
        self.file = file
        self.size = file.seek(0, io.SEEK_END)

    def peek(self, at: int, n_bytes: int) -> bytes:
        """Up to `n_bytes`; none if `at` lies outside the file."""
        if not 0 <= at < self.size:
            return b""
        self.file.seek(at)
        return self.file.read(n_bytes)

    def read(self, at: int, n_bytes: int, part: str) -> bytes:
        """Exactly `n_bytes`, which hold the named part of the file."""
        require(at >= 0 and 0 <= n_bytes <= self.size - at, part)
        check_size(n_bytes)
        return self.peek(at, n_bytes)

    def chunks(self, pieces: Iterable[Piece]) -> Iterator[bytes]:
        """The bytes of the pieces, a little at a time."""
        for piece in pieces:
            if isinstance(piece, bytes):
                yield piece
            else:
                for at in piece[::_CHUNK_BYTES]:
                    yield self.read(at, min(_CHUNK_BYTES, piece.stop - at), "audio")
