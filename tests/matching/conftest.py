import pytest

from matching.synthesis import RATE_HZ, mix, tune


@pytest.fixture
def originals(tmp_path, write_audio):
    """A folder that holds tunes 0, 1 and 2."""
    for seed in range(3):
        write_audio(tmp_path / "originals" / f"{seed}.wav", tune(seed), RATE_HZ)
    return tmp_path / "originals"


@pytest.fixture
def query(tmp_path, write_audio):
    """Seconds 2 to 5 of tune 1, two semitones up as on a turntable, at 1 s and 5 s over another tune."""
    sample = tune(1, 3, start_s=2, semitones=2, speed=2 ** (2 / 12))
    return write_audio(tmp_path / "query.wav", mix(tune(50, 9), sample, [1, 5]), RATE_HZ)
