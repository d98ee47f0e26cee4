"""Fixtures for every test: a private home, the optional real data, synthetic audio, and the CLI."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=40,
    suppress_health_check=HealthCheck,
)
settings.load_profile("seeded")

ROOT = Path(__file__).parent.parent


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """No test sees the user's cache, journal, taggers or settings."""
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("AUDIOTAG_HOME", str(folder))
    return folder


@pytest.fixture(scope="session")
def shared():
    """The real music, labels and weights that may lie beside the checkout."""
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs the real data in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def ffmpeg():
    """ffmpeg(*args) runs that command. A test that asks for it may count on ffprobe too."""
    if not (shutil.which("ffmpeg") and shutil.which("ffprobe")):
        pytest.skip("needs the ffmpeg commands")
    return lambda *args: subprocess.run(["ffmpeg", "-nostdin", "-v", "error", *map(str, args)], check=True)


@pytest.fixture(scope="session")
def write_audio():
    """write_audio(path, samples, rate_hz): WAV, FLAC, Ogg or MP3 by the suffix."""

    def write(path, samples, rate_hz=22_050):
        path.parent.mkdir(parents=True, exist_ok=True)
        with open(path, "wb") as file:
            soundfile.write(file, np.asarray(samples), rate_hz, format=path.suffix[1:].upper())
        return path

    return write


@pytest.fixture(scope="session")
def cli():
    """cli(*args, code=0) runs the real command. The result's `.json` holds the objects that it printed."""

    def run(*args, code=0, env=None, cwd=None):
        result = subprocess.run(
            [sys.executable, "-m", "audiotag", *map(str, args)],
            capture_output=True,
            encoding="utf-8",
            env={**os.environ, "COLUMNS": "200", "PYTHONIOENCODING": "utf-8", **(env or {})},
            cwd=cwd,
            timeout=600,
        )
        assert "Traceback" not in result.stderr, result.stderr
        assert result.returncode == code, result.stderr
        result.json = [json.loads(line) for line in result.stdout.splitlines() if line.startswith("{")]
        return result

    return run
