"""An index on disk: shards that never change, and a manifest that is replaced in one step.

    manifest.zip        the format number, the files and their audio, the shards, any fitted encoders
    shard-*/NAME.npy    one retriever array each, memory-mapped when read

A shard counts once the manifest names it, so a kill at any moment leaves the last whole index. One
run writes at a time. Shards that are no longer named are swept once no other run is reading.
"""

import contextlib
import os
import shutil
import uuid
import zipfile
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout

from audiotag.errors import FileError, log
from audiotag.learning import archive
from audiotag.retrieval import Arrays

FORMAT = 1
DAMAGE = (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile)


@dataclass
class StoredShard:
    name: str
    arrays: list[str]
    audio_ids: list[str]
    loads: list[float]
    """For each original, the part of a shard that it fills."""


@dataclass
class Manifest:
    files: dict[str, list[str]] = field(default_factory=dict)
    """Path within the folder -> its stamp, its audio's identity or "", and why it is skipped or ""."""
    shards: list[StoredShard] = field(default_factory=list)
    encoder_states: list[dict[str, Any]] = field(default_factory=list)
    fitted_on: int = 0
    """How many originals the encoders learnt from."""
    about: dict[str, Any] = field(default_factory=dict)
    """The folder and the method, for whoever looks inside."""


def open_shard(folder: Path, shard: StoredShard) -> Arrays:
    return {name: np.load(folder / shard.name / f"{name}.npy", mmap_mode="r") for name in shard.arrays}


class Store:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        self.folder = folder
        self._manifest_file = folder / "manifest.zip"
        self._reader = FileLock(folder / f"reader-{uuid.uuid4().hex}.lock", thread_local=False)

    @contextlib.contextmanager
    def updating(self) -> Iterator[Manifest]:
        """Hold the index for writing. The shards that it ends with then stay readable until `close`."""
        writer = FileLock(self.folder / "writer.lock")
        try:
            writer.acquire(timeout=1)
        except Timeout:
            log.info("Waiting for another run that is updating this index")
            writer.acquire()
        try:
            manifest = self._read()
            yield manifest
            self._sweep(manifest)
            self._reader.acquire()
        finally:
            writer.release()

    def close(self) -> None:
        self._reader.release()
        with contextlib.suppress(OSError):
            os.unlink(self._reader.lock_file)

    def _read(self) -> Manifest:
        """What is damaged is left out, and so gets indexed again."""
        if not self._manifest_file.exists():
            return Manifest()
        try:
            saved = archive.read(self._manifest_file)
            if saved.pop("format") > FORMAT:
                cause = "this index was written by a newer audiotag"
                raise FileError(self.folder, cause, "upgrade, or delete that folder to index again")
            shards = [StoredShard(**shard) for shard in saved.pop("shards")]
            return Manifest(**saved, shards=[shard for shard in shards if self._opens(shard)])
        except DAMAGE:
            log.warning(f"{self.folder}: the index is damaged, and is built again")
            return Manifest()

    def _opens(self, shard: StoredShard) -> bool:
        try:
            open_shard(self.folder, shard)
        except DAMAGE:
            log.warning(f"{self.folder}: a part of the index is damaged, and is built again")
            return False
        return True

    def write_shard(self, arrays: Arrays, audio_ids: list[str], loads: list[float]) -> StoredShard:
        shard = StoredShard(f"shard-{uuid.uuid4().hex}", list(arrays), audio_ids, loads)
        (self.folder / shard.name).mkdir()
        try:
            for name, array in arrays.items():
                with open(self.folder / shard.name / f"{name}.npy", "wb") as file:
                    np.save(file, np.ascontiguousarray(array), allow_pickle=False)
                    file.flush()
                    os.fsync(file.fileno())
        except BaseException:
            shutil.rmtree(self.folder / shard.name, ignore_errors=True)
            raise
        return shard

    def commit(self, manifest: Manifest) -> None:
        content = {**vars(manifest), "shards": [asdict(shard) for shard in manifest.shards]}
        archive.write(self._manifest_file, {"format": FORMAT, **content})
        self._sweep(manifest)

    def _sweep(self, manifest: Manifest) -> None:
        for path in self.folder.glob("reader-*.lock"):
            try:
                FileLock(path).acquire(blocking=False).lock.release()
            except Timeout:
                return
            path.unlink(missing_ok=True)
        named = {shard.name for shard in manifest.shards}
        for path in self.folder.glob("shard-*"):
            if path.name not in named:
                shutil.rmtree(path, ignore_errors=True)
        for path in self.folder.glob(".*.part"):
            path.unlink()
