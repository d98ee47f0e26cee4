import pytest

from metadata.samples import TONES


@pytest.fixture
def folder(tmp_path):
    """One tiny tagged file of each container."""
    folder = tmp_path / "music"
    folder.mkdir()
    for suffix, data in TONES.items():
        (folder / f"tone.{suffix}").write_bytes(data)
    return folder


@pytest.fixture(params=TONES)
def track(request, folder):
    return folder / f"tone.{request.param}"


@pytest.fixture
def mp3(folder):
    return folder / "tone.mp3"
