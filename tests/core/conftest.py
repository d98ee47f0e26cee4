import os
from pathlib import Path

import numpy as np
import pytest

from audiotag import registry
from audiotag.learning.tagger import Head, Label, Tagger
from audiotag.learning.vectors import Vectorizer
from core.probe_plugin import PITCHES_HZ, RATE_HZ

KINDS = {"calm": "mood", "wild": "mood", "piano": "other", "Speech": "veto"}


@pytest.fixture
def install(tmp_path_factory, monkeypatch):
    """install(module_name, source) makes a plugin package visible here and in subprocesses."""
    site = tmp_path_factory.mktemp("site")
    monkeypatch.syspath_prepend(site)
    monkeypatch.setenv("PYTHONPATH", str(site), prepend=os.pathsep)

    def add(name, source):
        (site / f"{name}.py").write_text(source)
        info = site / f"{name}-1.0.dist-info"
        info.mkdir()
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
        (info / "entry_points.txt").write_text(f"[audiotag]\n{name} = {name}\n")
        registry.installed.cache_clear()

    yield add
    registry.installed.cache_clear()


@pytest.fixture
def calls(install, tmp_path_factory, monkeypatch):
    """Installs the probe feature. calls() returns the lines that it has logged since the last look."""
    install("probe_plugin", Path(__file__).with_name("probe_plugin.py").read_text())
    log = tmp_path_factory.mktemp("log") / "calls"
    log.touch()
    monkeypatch.setenv("PROBE_LOG", str(log))
    with open(log) as reader:
        yield lambda: reader.read().splitlines()


@pytest.fixture
def probe_tagger(calls, tmp_path_factory):
    """The file of a tagger that scores each label with the probe's value."""
    head = Head(
        Vectorizer.build([registry.feature("probe")]),
        registry.model("passthrough"),
        {},
        "presence",
        [Label(name, KINDS.get(name, "genre"), 0.5) for name in PITCHES_HZ],
    )
    path = tmp_path_factory.mktemp("tagger") / "probe.tagger"
    Tagger("probe", [head], exclusive=[["calm", "wild"]]).save(path)
    return path


@pytest.fixture
def song(tmp_path, write_audio):
    """song("a.flac", Jazz=0.9): the scores to get, each a number or one for each second."""

    def make(name, seconds=3, extra_hz=0, **scores):
        time_s = np.arange(seconds * RATE_HZ) / RATE_HZ
        audio = 0.1 * np.sin(2 * np.pi * extra_hz * time_s)
        for label, score in scores.items():
            level = np.repeat(np.broadcast_to(score, seconds), RATE_HZ) / 10
            audio += level * np.cos(2 * np.pi * PITCHES_HZ[label] * time_s)
        hiss = np.random.default_rng(list(os.fsencode(name))).normal(0, 1e-3, len(audio))
        return write_audio(tmp_path / "music" / name, audio + hiss * (audio != 0), RATE_HZ)

    return make
