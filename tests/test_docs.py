"""The documented commands and snippets run, each page in a fresh sandbox, and the links lead somewhere."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import typer
from mutagen.flac import FLAC

from audiotag import registry
from audiotag.audio.decode import load
from audiotag.cli.app import build_app

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
MANUAL = [page for page in PAGES if page.parent.name != "results"]
"""The results' commands need their benchmark data, so they are only parsed."""
NEEDS_MORE = re.compile(
    r"--dataset (?!library|folder)|--cluster|audiotag pull|net=|--tagger keys|chroma|[A-Z]{4}"
)
"""A research set, a cluster, a download, the example plugin or a placeholder: these are only parsed."""
RATE_HZ = 16_000


def blocks(page, *languages):
    found = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)
    return [text for language, text in found if language in languages]


def commands(page):
    text = "".join(blocks(page, "", "sh", "console", "bash")).replace("\\\n", " ")
    return [line.partition("  #")[0] for line in re.findall(r"^(?:\$ )?(audiotag .*)", text, re.MULTILINE)]


def name(page):
    return page.relative_to(ROOT).as_posix()


@pytest.fixture
def sandbox(tmp_path, write_audio, monkeypatch):
    """The files and folders that the pages name."""
    examples = shutil.copytree(ROOT / "examples", tmp_path / "examples")
    for genre in ("house", "piano"):
        audio = load(examples / f"{genre}.ogg", RATE_HZ)
        for number in range(12):
            clip = audio[number * RATE_HZ // 2 :][: 7 * RATE_HZ]
            tags = FLAC(write_audio(tmp_path / "Music" / genre / f"{number}.flac", clip, RATE_HZ))
            tags.update(genre=genre, artist=f"{genre} {number % 6}")
            tags.save()
            write_audio(tmp_path / "checked" / genre / f"{number}.flac", clip[RATE_HZ:], RATE_HZ)
    for folder in ("clips", "music"):
        shutil.copytree(tmp_path / "checked", tmp_path / folder, dirs_exist_ok=True)
    for path in (
        "beat.mp3",
        "song.mp3",
        "query.mp3",
        "seed.mp3",
        "song.flac",
        "new/a.mp3",
        "Music/new/a.mp3",
    ):
        write_audio(tmp_path / path, load(examples / "beat.ogg", RATE_HZ), RATE_HZ)
    (tmp_path / "originals").mkdir()
    shutil.copy(examples / "piano.ogg", tmp_path / "originals")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", [p for p in PAGES if commands(p)], ids=name)
def test_commands_parse_and_name_real_plugins(page):
    root = typer.main.get_command(build_app())
    for line in commands(page):
        command, *arguments = shlex.split(line)[1:]
        if not re.search("[A-Z]{4}|chroma", line):
            root.commands[command].make_context(command, arguments)
            for kind, spec in re.findall(r"--(feature|model|dataset) (\S+)", line):
                getattr(registry, kind)(spec)


@pytest.mark.parametrize(
    "page", [p for p in MANUAL if not all(map(NEEDS_MORE.search, commands(p)))], ids=name
)
def test_commands_run(page, sandbox, cli):
    if page.name == "safety.md":  # it shows how to undo earlier runs
        for clip in ("house", "piano", "beat", "../song"):
            cli("tag", next(Path("examples").glob(f"{clip}.*")), "--write-tags", "--threshold", 0)
    for line in commands(page):
        if not NEEDS_MORE.search(line):
            cli(*shlex.split(line.replace("~/", ""))[1:])


@pytest.mark.parametrize(
    "page", [p for p in PAGES if blocks(p, "python") and p.name != "plugins.md"], ids=name
)
def test_python_snippets_run(page, sandbox):
    result = subprocess.run(
        [sys.executable, "-c", "".join(blocks(page, "python"))], capture_output=True, text=True
    )
    assert (result.returncode, bool(result.stdout)) == (0, True), result.stderr


def test_the_sample_config_is_accepted(sandbox, cli, home):
    (home / "config.toml").write_text(*blocks(ROOT / "docs" / "configuration.md", "toml"))
    assert "warning" not in cli("tag", "examples").stderr
    cli("match", "beat.mp3", "--index", "originals")


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
