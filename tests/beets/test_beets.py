"""The beets plugin, through the real `beet` command."""

import json
import os
import subprocess
import sys

import mutagen
import numpy as np
import pytest

from audiotag import load_tagger
from audiotag.metadata import list_runs, read_tags, undo
from metadata import simple_tagger

FORMAT = "$title|$genres|%ifdef{mood}"


class Beets:
    """A library of one album: two low tones, one with the user's genre, a high tone, and silence."""

    def __init__(self, folder, write_audio):
        self.folder = folder
        self.tagger = simple_tagger.save(folder / "simple.tagger")
        seconds = np.arange(4 * 22_050) / 22_050
        for title, hz, level in (
            ("low", 100, 0.3),
            ("mine", 110, 0.3),
            ("high", 6000, 0.3),
            ("quiet", 100, 0),
        ):
            path = write_audio(folder / "in" / f"{title}.flac", level * np.sin(2 * np.pi * hz * seconds))
            file = mutagen.File(path)
            file.update(
                title=title, artist="Artist", album="Album", **{"genre": "Fado"} if title == "mine" else {}
            )
            file.save()
        self.configure()

    def configure(self, write=True, **options):
        config = {
            "plugins": ["audiotag"],
            "directory": str(self.folder / "music"),
            "paths": {"default": "$title"},
            "import": {"write": write, "autotag": False},
            "audiotag": {"tagger": str(self.tagger), "jobs": 1, **options},
        }
        (self.folder / "config.yaml").write_text(json.dumps(config))

    def __call__(self, *args, code=0):
        env = os.environ | {"BEETSDIR": str(self.folder), "NO_COLOR": "1"}
        result = subprocess.run(
            [sys.executable, "-m", "beets", *args], env=env, capture_output=True, text=True
        )
        assert result.returncode == code and "Traceback" not in result.stderr, result.stderr
        return result.stdout + result.stderr

    def load(self):
        self("import", self.folder / "in")

    def rows(self):
        return self("ls", "-f", FORMAT, "title+").splitlines()

    def path(self, title):
        return self.folder / "music" / f"{title}.flac"

    def files(self, name="music"):
        return {path.name: path.read_bytes() for path in (self.folder / name).iterdir()}


@pytest.fixture
def beet(tmp_path, write_audio):
    return Beets(tmp_path, write_audio)


def test_pretend_write_and_undo(beet):
    beet.load()
    files, rows = beet.files(), beet.rows()
    assert "Jazz" in beet("audiotag", "--pretend")
    assert (beet.files(), beet.rows()) == (files, rows)

    output = beet("audiotag")
    assert "quiet: silent" in output and "audiotag undo 1" in output
    assert beet.rows() == ["high|Metal|", "low|Jazz; Soul|Calm", "mine|Fado|Calm", "quiet||"]
    assert (read_tags(beet.path("low")).genre, read_tags(beet.path("low")).user_genres) == (
        ("Jazz", "Soul"),
        (),
    )
    assert read_tags(beet.path("mine")).genre == ("Fado",)
    assert beet("write", "--pretend", "title:low").count("genres") == 0  # beets finds the file in step
    record = json.loads(read_tags(beet.path("low")).audiotag[0])
    assert record["tagger"] == f"simple {load_tagger(beet.tagger).identity}"
    assert "Jazz" not in beet("audiotag")
    assert len(list_runs()) == 1

    assert {outcome.status for outcome in undo()} == {"restored"}
    assert beet.files() == files


def test_forcing(beet):
    beet.load()
    beet("audiotag", "--force", "--keep-existing", "title:mine")
    assert beet.rows() == ["high||", "low||", "mine|Fado; Jazz; Soul|Calm", "quiet||"]
    assert read_tags(beet.path("mine")).genre == ("Fado", "Jazz", "Soul")
    beet.configure(force=True, block=["Metal"], rename={"Jazz": "Bebop"})
    beet.path("quiet").unlink()
    beet("rm", "-f", "title:quiet")
    beet("audiotag", "--album", "album:Album")
    assert read_tags(beet.path("mine")).genre == ("Bebop", "Soul")
    assert beet("ls", "-a", "-f", "$genres") == "Bebop\n"


def test_the_database_alone_then_the_files(beet):
    beet.configure(write=False)
    beet.load()
    beet("modify", "-y", "title:high", "genres=Polka")
    files = beet.files()
    beet("audiotag")
    assert beet.rows()[:2] == ["high|Polka|", "low|Jazz; Soul|Calm"]
    assert beet.files() == files
    beet("audiotag", "--write")
    assert read_tags(beet.path("low")).genre == ("Jazz", "Soul")
    assert read_tags(beet.path("high")).genre == ()


def test_a_genre_corrected_in_the_database_stays_out_of_the_file(beet):
    beet.configure(write=False)
    beet.load()
    beet("audiotag")
    beet("modify", "-y", "title:low", "genres=Polka")
    beet("audiotag", "--write")
    tags = read_tags(beet.path("low"))
    assert (tags.genre, tags.mood) == ((), ("Calm",))


def test_on_import(beet):
    beet.configure(auto=True)
    originals = beet.files("in")
    beet.load()
    assert beet.rows()[:3] == ["high|Metal|", "low|Jazz; Soul|Calm", "mine|Fado|Calm"]
    assert beet.files("in") == originals
    beet("write", "title:low")
    tags = read_tags(beet.path("low"))
    assert (tags.genre, tags.user_genres) == (("Jazz", "Soul"), ())


def test_trouble_is_named(beet):
    beet.load()
    beet.path("high").unlink()
    beet.path("low").chmod(0o444)
    output = beet("audiotag")
    assert "high: no such file" in output and "low: not written: it is read-only" in output
    assert read_tags(beet.path("mine")).mood == ("Calm",)
    beet.configure(tagger="nonesuch")
    assert "nonesuch" in beet("audiotag", code=1)
    for name, value in {"threshold": "high", "rename": {"Jazz": 1920}}.items():
        beet.configure(**{name: value})
        assert f"audiotag.{name}" in beet("audiotag", code=1)
