"""Runs and undo on a real file system: attributes, links, later edits, and several runs at once."""

import os
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import mutagen
import pytest
from mutagen.id3 import ID3

from audiotag.errors import AudiotagError, FileError, Skip, UsageError
from audiotag.metadata import Labels, Run, list_runs, read_tags, refusal, runs, undo
from metadata.messy_library import id3v1, id3v2, text
from metadata.samples import LABELS, MP3, REPLACE, TONES

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX file attributes")


def write(*paths, labels=LABELS, description=""):
    with Run(description) as run:
        for path in paths:
            run.write(path, labels, REPLACE)
    return run.id


def statuses(run_id=None):
    return [outcome.status for outcome in undo(run_id)]


def test_importing_is_light():
    code = "import sys, audiotag.metadata; print({'numpy', 'av', 'mutagen'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_a_file_that_needs_no_change_is_not_touched(track):
    assert write(track) == 1
    status = track.stat()
    assert write(track) is None
    assert (track.stat().st_ino, track.stat().st_mtime_ns) == (status.st_ino, status.st_mtime_ns)
    assert [run.id for run in list_runs()] == [1]


@posix
def test_mode_and_owner_are_kept(mp3):
    if os.geteuid() == 0:
        os.chown(mp3, 1234, 5678)
    mp3.chmod(0o2750)
    old = mp3.stat()
    for step in (lambda: write(mp3), statuses):
        assert step()
        new = mp3.stat()
        assert (new.st_mode, new.st_uid, new.st_gid) == (old.st_mode, old.st_uid, old.st_gid)


def test_extended_attributes_are_kept(mp3):
    try:
        os.setxattr(mp3, "user.rating", b"5")
    except AttributeError, OSError:
        pytest.skip("needs extended attributes")
    write(mp3)
    assert os.getxattr(mp3, "user.rating") == b"5"


@posix
def test_a_file_whose_owner_cannot_be_kept_is_skipped(mp3, monkeypatch):
    if os.geteuid():
        pytest.skip("only root can make another user's file")
    os.chown(mp3, 1234, 5678)

    def forbidden(*_):
        raise PermissionError(1, "Operation not permitted")

    monkeypatch.setattr(os, "fchown", forbidden)
    with pytest.raises(Skip, match="owner"):
        write(mp3)
    assert mp3.read_bytes() == TONES["mp3"]
    assert len(os.listdir(mp3.parent)) == len(TONES)


@posix
def test_links_and_read_only_files(mp3):
    link = mp3.with_name("link.mp3")
    link.symlink_to(mp3.name)
    write(link)
    assert link.is_symlink()
    assert read_tags(mp3).genre == ("Jazz", "Soul")

    hard, read_only = mp3.with_suffix(".ogg"), mp3.with_suffix(".flac")
    os.link(hard, mp3.with_name("other.ogg"))
    read_only.chmod(0o444)
    for path, words in ((hard, "hard links"), (read_only, "read-only")):
        with pytest.raises(Skip, match=words) as caught:
            write(path)
        assert caught.value.reason == refusal(path.stat())
        assert path.read_bytes() == TONES[path.suffix[1:]]


def test_a_missing_file_is_named(tmp_path):
    for job in (write, read_tags):
        with pytest.raises(FileError, match=r"gone\.mp3: no such file"):
            job(tmp_path / "gone.mp3")


def test_a_file_that_changed_since_its_analysis_is_skipped(mp3):
    expected = mp3.stat()
    mp3.write_bytes(MP3)
    with Run() as run, pytest.raises(Skip, match="changed"):
        run.write(mp3, LABELS, REPLACE, expected)


def test_an_edit_during_the_write_survives(mp3, monkeypatch):
    write_copy = runs.write_copy
    monkeypatch.setattr(runs, "write_copy", lambda *args: (write_copy(*args), mp3.write_bytes(MP3)))
    with pytest.raises(Skip, match="changed"):
        write(mp3)
    assert mp3.read_bytes() == MP3
    assert list_runs() == []
    assert len(os.listdir(mp3.parent)) == len(TONES)


def test_undo_leaves_later_edits_alone(track):
    write(track)
    file = mutagen.File(track)
    if isinstance(file.tags, ID3):
        file.tags.add(mutagen.id3.TCON(3, ["Fado"]))
    else:
        file[{".m4a": "©gen", ".wma": "WM/Genre"}.get(track.suffix, "GENRE")] = ["Fado"]
    file.save()
    (outcome,) = undo()
    assert (outcome.status, outcome.reason) == ("restored", "edited since, and left so: genre")
    tags = read_tags(track)
    assert (tags.title, tags.genre, tags.mood, tags.tags, tags.audiotag) == ("Title", ("Fado",), (), (), ())


@pytest.mark.parametrize(
    "old", [id3v2(3, text(TIT2="T", TCON="(17)")) + MP3, MP3 + id3v1(b"T", 17)], ids=["v2", "v1"]
)
def test_undo_after_another_program_converted_the_tag(mp3, old):
    mp3.write_bytes(old)
    write(mp3)
    tag = ID3(mp3)
    tag.add(mutagen.id3.TBPM(3, ["120"]))
    tag.save()
    assert statuses() == ["restored"]
    tags = read_tags(mp3)
    assert (tags.title, tags.genre, tags.mood, tags.audiotag) == ("T", ("Rock",), (), ())
    assert ID3(mp3)["TBPM"] == "120"


def test_runs_are_undone_in_order(mp3):
    flac = mp3.with_suffix(".flac")
    first, second = write(mp3, flac), write(mp3, labels=Labels(("Blues",)))
    outcomes = {outcome.path: outcome for outcome in undo(first)}
    assert outcomes[flac].status == "restored"
    assert outcomes[mp3].reason == f"run {second} has changed it since; undo that run first"
    assert statuses() == ["restored"]
    assert read_tags(mp3).genre == ("Jazz", "Soul")
    assert statuses() == ["restored"]
    assert mp3.read_bytes() == TONES["mp3"]
    with pytest.raises(AudiotagError, match="nothing to undo"):
        statuses()
    with pytest.raises(AudiotagError, match="undone already"):
        statuses(first)
    with pytest.raises(UsageError, match="no run 9"):
        statuses(9)


def test_another_file_at_the_same_path_is_left_alone(mp3):
    write(mp3, labels=Labels(("Jazz",)))
    other = id3v2(4, text(TCON="Jazz")) + MP3
    mp3.write_bytes(other)
    assert statuses() == ["unchanged"]
    assert mp3.read_bytes() == other


def test_a_search_finds_moved_files_and_earlier_runs_follow_them(folder, tmp_path):
    paths = sorted(folder.iterdir())
    write(*paths), write(*paths, labels=Labels(("Blues",)))
    for path in paths:
        path.rename(path.with_stem("renamed"))
    moved = folder.rename(tmp_path / "moved")
    assert set(statuses()) == {"error"}
    assert {outcome.status for outcome in undo(1, search=moved)} == {"skipped"}
    assert {outcome.path for outcome in undo(search=moved)} == set(moved.iterdir())
    assert set(statuses()) == {"restored"}
    assert {path.suffix[1:]: path.read_bytes() for path in moved.iterdir()} == TONES


def test_a_search_takes_no_other_file_with_the_same_labels(mp3, folder):
    twin, other = folder / "twin.mp3", folder / "other.mp3"
    twin.write_bytes(TONES["mp3"])
    other.write_bytes(id3v2(4, text(TIT2="Another")) + MP3)
    write(twin, other)
    write(mp3)
    other.rename(folder / "elsewhere.mp3")
    tagged = mp3.read_bytes()
    mp3.unlink()
    before = {path: path.read_bytes() for path in folder.iterdir()}
    (outcome,) = undo(search=folder)
    assert "found no file" in outcome.reason

    for name in ("a.mp3", "b.mp3"):
        (folder / name).write_bytes(before.setdefault(folder / name, tagged))
    (outcome,) = undo(search=folder)
    assert "2 files could be it" in outcome.reason

    (folder / "new").mkdir()
    (folder / "new" / mp3.name).write_bytes(tagged)
    (outcome,) = undo(search=folder)
    assert (outcome.path, outcome.path.read_bytes()) == (folder / "new" / mp3.name, TONES["mp3"])
    assert {path: path.read_bytes() for path in before} == before


def test_the_commands(mp3, cli):
    assert "No run" in cli("runs").stderr
    assert "nothing to undo" in cli("undo", code=1).stderr
    write(mp3, mp3.with_suffix(".flac"), description="tag [bold]music")
    assert "tag [bold]music" in cli("runs").stdout
    moved = mp3.rename(mp3.with_name("moved.mp3"))
    result = cli("undo", code=1)
    assert f"failed: {mp3}: it has been moved, renamed or deleted" in result.stdout
    assert "Run 1: 1 restored, 0 unchanged, 0 skipped, 1 failed." in result.stderr
    assert "no such file" in cli("undo", "--search", "nowhere", code=1).stderr
    assert cli("undo", 1, "--search", mp3.parent, "--format", "json").json == [
        {"run": 1, "path": str(moved), "status": "restored", "reason": f"moved here from {mp3}"}
    ]
    (run,) = cli("runs", "--format", "json").json
    assert (run["run"], run["files"], run["undone"]) == (1, 2, 2)


def test_threads_share_a_run(folder):
    with Run() as run, ThreadPoolExecutor(4) as pool:
        assert all(pool.map(lambda path: run.write(path, LABELS, REPLACE), sorted(folder.iterdir())))
    assert [(run.id, run.n_files) for run in list_runs()] == [(1, len(TONES))]


def test_a_file_that_a_player_holds_open(mp3):
    with open(mp3, "rb") as playing:
        if os.name == "nt":
            with pytest.raises(Skip, match="another program has it open"):
                write(mp3)
        else:
            write(mp3)
        assert playing.read() == TONES["mp3"]
    assert len(list_runs()) == (mp3.read_bytes() != TONES["mp3"]) == (os.name != "nt")
    assert not list(mp3.parent.glob(".audiotag-*"))


RIVAL = """
import pathlib, sys
from audiotag.errors import Skip
from audiotag.metadata import Labels, Policy, Run
paths = sorted(pathlib.Path(sys.argv[1]).glob("tone.*"))
print(flush=True), input()
with Run() as run:
    for number in range(6):
        for path in paths:
            try:
                run.write(path, Labels((f"{sys.argv[2]}{number}",)), Policy())
            except Skip as skip:
                assert "changed" in skip.reason or "has it open" in skip.reason
"""


def test_runs_at_once_lose_no_edit(folder):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    rivals = [subprocess.Popen([sys.executable, "-c", RIVAL, folder, name], **pipes) for name in "ABC"]
    for rival in rivals:
        rival.stdout.readline()
    for rival in rivals:
        os.write(rival.stdin.fileno(), b"\n")
    for rival in rivals:
        rival.communicate(timeout=120)
    assert [rival.returncode for rival in rivals] == [0, 0, 0]
    for _ in range(18):  # their edits interleave, so each run gives up a few at a time
        for run in list_runs():
            if run.n_undone < run.n_files:
                assert set(statuses(run.id)) <= {"restored", "skipped"}
    assert {path.suffix[1:]: path.read_bytes() for path in folder.iterdir()} == TONES


def test_a_journal_that_cannot_be_used_stops_all_writing(mp3, home):
    write(mp3.with_suffix(".flac"))
    journal = home / "journal" / "journal.sqlite"
    with closing(sqlite3.connect(journal)) as database:
        database.execute("PRAGMA user_version = 2")
    with pytest.raises(AudiotagError, match="newer audiotag"):
        write(mp3)
    journal.write_bytes(b"damaged" * 999)
    with pytest.raises(AudiotagError, match=r"journal\.sqlite.*backup"):
        write(mp3)
    assert journal.read_bytes() == b"damaged" * 999
    assert mp3.read_bytes() == TONES["mp3"]
