"""The main job from an installed package, outside the checkout, with ffprobe as the witness."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
FORMATS = (".mp3", ".flac", ".ogg", ".opus", ".m4a")

pytestmark = pytest.mark.skipif(not shutil.which("ffprobe"), reason="needs the ffmpeg commands")


def run(*command, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def install(source, folder):
    """A fresh environment with its own audiotag. It borrows our libraries, but not our checkout."""
    venv.create(folder, symlinks=os.name == "posix")
    paths = sysconfig.get_paths("venv", vars={"base": str(folder), "platbase": str(folder)})
    python = Path(paths["scripts"]) / "python"
    (Path(paths["purelib"]) / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    run(python, "-m", "pip", "install", "--no-deps", "--no-build-isolation", "--ignore-installed", source)
    where = "import audiotag, audiotag_plugins as p; print(audiotag.__file__, p.__file__, sep='\\n')"
    for file in run(python, "-c", where, cwd=folder).splitlines():
        assert Path(file).is_relative_to(folder)
    return Path(paths["scripts"]) / "audiotag"


@pytest.fixture(scope="module")
def from_wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder, cwd=ROOT)
    return install(next(folder.glob("*.whl")), folder / "venv")


@pytest.fixture(scope="module")
def from_git(tmp_path_factory):
    if not (ROOT / ".git").exists():
        pytest.skip("needs a git checkout")
    return install(f"git+{ROOT.as_uri()}", tmp_path_factory.mktemp("git"))


def encode(source, folder):
    folder.mkdir()
    run("ffmpeg", "-v", "error", "-i", source, *(folder / f"track{suffix}" for suffix in FORMATS))
    return folder


def genres_in(folder):
    found = []
    for path in sorted(folder.iterdir()):
        entries = "format_tags=genre:stream_tags=genre"
        text = run("ffprobe", "-v", "error", "-show_entries", entries, "-of", "default=nw=1:nk=1", path)
        found.append(text.strip().split(";")[0])
    return found


@pytest.mark.parametrize("source", ["from_wheel", "from_git"])
def test_the_built_in_tagger_writes_genres_and_undo_removes_them(source, request, tmp_path):
    audiotag = request.getfixturevalue(source)
    music = encode(ROOT / "examples" / "house.ogg", tmp_path / "music")
    lines = run(audiotag, "tag", music, "--write-tags", "--format", "json", cwd=tmp_path).splitlines()
    assert genres_in(music) == [json.loads(line)["genres"][0]["label"] for line in lines]
    assert set(genres_in(music)) <= {"Electronic", "House", "Techno", "Dance"}
    run(audiotag, "undo", cwd=tmp_path)
    assert genres_in(music) == [""] * len(FORMATS)


def test_no_library_leaves_a_trace_in_the_users_home(from_wheel, tmp_path):
    """With its telemetry on, onnxruntime stores a device ID there."""
    bare = {name: os.environ[name] for name in ("AUDIOTAG_HOME", "SYSTEMROOT") if name in os.environ}
    folders = dict.fromkeys(("HOME", "USERPROFILE", "LOCALAPPDATA"), str(tmp_path))
    assert "house.ogg" in run(from_wheel, "tag", ROOT / "examples" / "house.ogg", env=bare | folders)
    assert list(tmp_path.iterdir()) == []


def test_train_on_gtzan_then_tag_real_music(from_wheel, shared, tmp_path):
    trained = run(from_wheel, "train", "--dataset", "gtzan", "--data", shared / "gtzan", cwd=tmp_path)
    assert "gtzan" in trained
    music = encode(shared / "gtzan/genres/hiphop/hiphop.00010.mp3", tmp_path / "music")
    run(from_wheel, "tag", music, "--tagger", "gtzan", "--write-tags", cwd=tmp_path)
    assert genres_in(music) == ["Hip-Hop"] * len(FORMATS)
