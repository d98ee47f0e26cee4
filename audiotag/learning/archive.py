"""The container of a tagger file: a zip of `manifest.json`, NumPy arrays and plain files. Never a pickle.

In the manifest, `{"$member": "3.npy"}` stands for the array or the bytes in that member.
"""

import hashlib
import io
import json
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from audiotag.files import replacing

MANIFEST = "manifest.json"
MAX_BYTES = 2 << 30
"""The most that an archive may hold, unpacked."""


def _members(content: Any) -> dict[str, bytes]:
    members: dict[str, bytes] = {}

    def set_aside(value: object) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if isinstance(value, np.ndarray):
            buffer = io.BytesIO()
            np.save(buffer, value, allow_pickle=False)
            name, data = f"{len(members)}.npy", buffer.getvalue()
        elif isinstance(value, bytes):
            name, data = f"{len(members)}.bin", value
        else:
            raise TypeError(f"a {type(value).__name__} is neither an array nor JSON")
        members[name] = data
        return {"$member": name}

    manifest = json.dumps(content, default=set_aside, indent=1, sort_keys=True)
    return {MANIFEST: manifest.encode(), **members}


def digest(content: Any) -> str:
    """A hash of what `write` would store."""
    return hashlib.sha256(b"".join(_members(content).values())).hexdigest()


def write(path: Path, content: Any) -> None:
    """Store JSON with arrays and bytes at any depth. The file appears whole or not at all."""
    members = _members(content)
    if sum(map(len, members.values())) > MAX_BYTES:
        raise ValueError(f"it would hold more than {MAX_BYTES >> 30} GB")
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        for name, data in members.items():
            archive.writestr(zipfile.ZipInfo(name), data)  # undated: equal content, equal file


def read(path: Path, *, members: bool = True) -> Any:
    """The content that `write` stored; with `members` false, only its JSON. Checksums are verified."""
    with zipfile.ZipFile(path) as archive:
        if sum(info.file_size for info in archive.infolist()) > MAX_BYTES:
            raise ValueError(f"it holds more than {MAX_BYTES >> 30} GB")

        def bring_back(value: dict[str, Any]) -> Any:
            if not members or "$member" not in value:
                return value
            data = archive.read(value["$member"])
            return (
                np.load(io.BytesIO(data), allow_pickle=False) if value["$member"].endswith(".npy") else data
            )

        return json.loads(archive.read(MANIFEST), object_hook=bring_back)
