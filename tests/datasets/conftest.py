"""Loaders never decode, so most tests here stand a few bytes in for each clip."""

import pytest

from audiotag import registry
from audiotag.plugin import no_progress


@pytest.fixture(scope="session")
def load():
    return lambda spec, data: registry.dataset(spec).impl.load(data, no_progress)


@pytest.fixture(scope="session")
def stand_ins():
    def make(folder, names):
        paths = [folder / name for name in names]
        for parent in {path.parent for path in paths}:
            parent.mkdir(parents=True, exist_ok=True)
        for path in paths:
            path.write_bytes(b"stand-in")
        return folder

    return make
