"""Read a small TensorFlow 1 checkpoint without TensorFlow.

The index is a LevelDB table, here of one block, that maps each variable's name to a protobuf
message with its shape and offset. The data file is little-endian float32. Only files whose
checksum is pinned reach this reader.
"""

import io
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

Weights = dict[str, NDArray[np.float32]]

_TYPE_FIELD, _OFFSET_FIELD = 1, 4
_FLOAT32 = 1
_VARINT, _BYTES = 0, 2


def read_checkpoint(index: bytes, data: bytes) -> Weights:
    """Return every float32 variable by name."""
    weights: Weights = {}
    for name, entry in _entries(index):
        numbers, messages = _fields(entry)
        if name and numbers[_TYPE_FIELD] == _FLOAT32:
            shape = [_fields(axis)[0][1] for axis in _fields(messages[0])[1]]
            offset = numbers.get(_OFFSET_FIELD, 0)
            weights[name] = np.ndarray(shape, "<f4", buffer=data, offset=offset).copy()
    return weights


def _entries(index: bytes) -> Iterator[tuple[str, bytes]]:
    """Keys share a prefix with their predecessor; the restart table starts with zeros."""
    stream, key = io.BytesIO(index), b""
    while True:
        shared, fresh, size = (_varint(stream) for _ in range(3))
        if size == 0:
            return
        key = key[:shared] + stream.read(fresh)
        yield key.decode(), stream.read(size)


def _fields(message: bytes) -> tuple[dict[int, int], list[bytes]]:
    """Split a protobuf message into its integers by field, and its nested messages."""
    stream = io.BytesIO(message)
    numbers, messages = {}, []
    while stream.tell() < len(message):
        field, wire_type = divmod(_varint(stream), 8)
        if wire_type == _VARINT:
            numbers[field] = _varint(stream)
        elif wire_type == _BYTES:
            messages.append(stream.read(_varint(stream)))
        else:
            stream.read(4)  # a checksum
    return numbers, messages


def _varint(stream: io.BytesIO) -> int:
    byte = stream.read(1)[0]
    return byte if byte < 128 else byte - 128 + 128 * _varint(stream)
