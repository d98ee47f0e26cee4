import os

import pytest

from audiotag.audio.scan import scan
from audiotag.errors import FileError, Skip

posix = pytest.mark.skipif(os.name != "posix", reason="needs links and pipes")


@pytest.fixture
def tree(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def make(*names):
        for name in names:
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).touch()

    return make


def names(*args, **options):
    return [item.replace(os.sep, "/") for item in scan(*args, **options)]


def test_folders_yield_audio_in_order_and_no_clutter(tree):
    tree("m/b.MP3", "m/a.flac", "m/._a.flac", "m/cover.jpg", "m/...And More/c.ogg", "m/.Trash-1000/d.mp3")
    assert names("m") == ["m/...And More/c.ogg", "m/a.flac", "m/b.MP3"]


def test_a_named_file_is_taken_whatever_its_suffix_and_only_once(tree):
    tree("m/a.mp3", "m/b.bin")
    assert names(["m/b.bin", "m/a.mp3", "m", "m/../m"]) == ["m/b.bin", "m/a.mp3"]


@pytest.mark.parametrize(
    "pattern", ["audiobooks", "Audio*", "m/Audiobooks", "m/Audiobooks/", "*/m/Audiobooks"]
)
def test_folders_can_be_skipped(tree, pattern):
    tree("m/Audiobooks/a.mp3", "m/Rock/b.mp3")
    assert names("m", skip_folders=[pattern]) == ["m/Rock/b.mp3"]


@pytest.mark.parametrize("pattern", ["Live [2003]", "m/Live [2003]", "../m/Live [2003]"])
def test_brackets_in_a_skipped_name_are_text(tree, monkeypatch, pattern):
    tree("m/Live [2003]/a.mp3", "m/b.mp3")
    monkeypatch.chdir("m")
    assert names(".", skip_folders=[pattern]) == ["./b.mp3"]


@posix
def test_a_link_does_not_lead_into_a_skipped_folder(tree):
    tree("m/Stems/x/a.mp3", "m/Stems/b.mp3", "m/.git/annex/c.mp3")
    links = {"x": "Stems/x", "all": "Stems", "b.mp3": "Stems/b.mp3", "c.mp3": ".git/annex/c.mp3"}
    for link, target in links.items():
        os.symlink(target, f"m/{link}")
    assert names("m", skip_folders=["stems", "m"]) == ["m/c.mp3"]


def test_a_missing_path_costs_only_itself(tree):
    tree("a.mp3")
    missing, found = scan(["gone", "a.mp3"])
    assert (str(missing), found) == ("gone: no such file or folder", "a.mp3")


@posix
def test_links_are_followed_once_and_never_upwards(tree):
    tree("m/z.mp3", "elsewhere/e.mp3", "outside.mp3")
    for link, target in {"alias.mp3": "z.mp3", "up": "..", "more": "../elsewhere", "bad.mp3": "no"}.items():
        os.symlink(target, f"m/{link}")
    os.mkfifo("m/pipe.mp3")
    found = {getattr(item, "path", item): type(item) for item in scan("m")}
    assert found == {
        "m/z.mp3": str,
        "m/more/e.mp3": str,
        "m/alias.mp3": Skip,
        "m/bad.mp3": FileError,
        "m/pipe.mp3": FileError,
    }
