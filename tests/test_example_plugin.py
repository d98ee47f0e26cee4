"""plugins/example, installed by pip into a folder of its own."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parent.parent
EXAMPLE = ROOT / "plugins" / "example"


def python(*args, env=None):
    result = subprocess.run(
        [sys.executable, *map(str, args)], capture_output=True, text=True, env={**os.environ, **(env or {})}
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def with_example(tmp_path_factory):
    """The environment variables under which it is installed."""
    pytest.importorskip("pip")
    site = tmp_path_factory.mktemp("site")
    python(
        "-m", "pip", "install", "--no-index", "--no-deps", "--no-build-isolation", "--target", site, EXAMPLE
    )
    return {"PYTHONPATH": os.pathsep.join(filter(None, [str(site), os.environ.get("PYTHONPATH")]))}


def test_it_passes_its_own_tests(with_example):
    assert "3 passed" in python("-m", "pytest", "-p", "no:cacheprovider", EXAMPLE / "tests", env=with_example)


def test_it_is_listed_trains_and_tags(with_example, cli, write_audio, tmp_path):
    rng = np.random.default_rng(0)

    def chord(path, root_hz):
        phases = 2 * np.pi * root_hz * np.arange(4 * 22_050) / 22_050
        notes = sum(rng.uniform(0.1, 0.2) * np.sin(ratio * phases) for ratio in (1, 1.26, 1.5))
        return write_audio(path, notes + rng.normal(0, 0.01, len(phases)))

    for label, root_hz in {"Folk": 261.6, "Soul": 370.0}.items():
        for number in range(10):
            chord(tmp_path / "data" / label / f"{number}.wav", root_hz)
    listed = cli("plugins", "--format", "json", env=with_example).json
    assert {("chroma", "feature"), ("centroid", "model")} <= {(line["name"], line["kind"]) for line in listed}

    recipe = ["--feature", "chroma:tuning=441", "--model", "centroid", "--name", "keys"]
    cli("train", "--dataset", "folder", "--data", tmp_path / "data", *recipe, env=with_example)
    song = chord(tmp_path / "song.wav", 370.0)
    (result,) = cli("tag", song, "--tagger", "keys", "--format", "json", env=with_example).json
    assert [genre["label"] for genre in result["genres"]] == ["Soul"], result


@pytest.mark.parametrize("name", ["hooks", "chroma", "centroid"])
def test_the_walkthrough_quotes_it_exactly(name):
    source = (EXAMPLE / "audiotag_example" / f"{name}.py").read_text(encoding="utf-8")
    assert source in (ROOT / "docs" / "plugins.md").read_text(encoding="utf-8")
