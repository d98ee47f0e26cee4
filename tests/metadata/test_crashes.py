"""A killed process and a full disk harm no file, and leave nothing behind."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from audiotag.metadata import Run, list_runs, runs, undo
from metadata.samples import LABELS, REPLACE, TONES, written

STEPS_IN = {"runs.py", "rewrite.py", "workspace.py", "journal.py"}
OLD = TONES["m4a"]
NEW = written(OLD)[0]


def write(path):
    with Run() as run:
        run.write(path, LABELS, REPLACE)


def stop_at_step(step, job, stop):
    """Run a job in a child that is stopped before the `step`th distinct line of the writing code.

    Returns whether it got that far.
    """
    seen = set()

    def trace(frame, event, _):
        name = os.path.basename(frame.f_code.co_filename)
        if name not in STEPS_IN and frame.f_code.co_name != "chunks":
            return None
        seen.add((name, frame.f_lineno))
        if len(seen) > step:
            stop()
        return trace

    if not (child := os.fork()):
        code = 1
        try:
            sys.settrace(trace)
            job()
            code = 0
        finally:
            os._exit(code)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert code in (0, -signal.SIGKILL)
    return bool(code)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("job", ["write", "undo"])
def test_sigkill_at_each_step(job, tmp_path, home, record_property):
    path = tmp_path / "tone.m4a"
    states = set()
    for step in range(9999):
        path.write_bytes(OLD)
        if job == "undo":
            write(path)
        killed = stop_at_step(
            step,
            (lambda: write(path)) if job == "write" else (lambda: list(undo())),
            lambda: os.kill(os.getpid(), signal.SIGKILL),
        )
        data = path.read_bytes()
        assert data in (OLD, NEW), step
        states.add((data == NEW, len(os.listdir(tmp_path)) > 1))

        with Run():
            pass
        assert os.listdir(tmp_path) == [path.name], step
        assert not list(home.glob("journal/*.lock")), step
        pending = [run for run in list_runs() if run.n_undone < run.n_files]
        assert len(pending) == (data == NEW) or job == "undo", step
        if pending:
            assert [outcome.status for outcome in undo()] == ["restored" if data == NEW else "unchanged"]
        assert path.read_bytes() == OLD, step
        if not killed:
            break
    assert states == {(False, False), (job == "undo", True), (True, False)}
    record_property("steps", step)


def test_a_live_runs_temporary_file_is_left_alone(mp3, monkeypatch):
    write_copy = runs.write_copy

    def with_rivals(*args):
        write_copy(*args)
        list_runs()
        subprocess.run([sys.executable, "-c", "from audiotag.metadata import *; list_runs()"], check=True)

    monkeypatch.setattr(runs, "write_copy", with_rivals)
    write(mp3)
    assert mp3.read_bytes() == written(TONES["mp3"])[0]


def test_a_long_run_keeps_few_folders_on_record(tmp_path):
    with Run() as run:
        for number in range(30):
            path = tmp_path / str(number) / "tone.m4a"
            path.parent.mkdir()
            path.write_bytes(OLD)
            run.write(path, LABELS, REPLACE)
            on_record = run._workspace.journal.folders(run._workspace.token)
            assert path.parent in on_record and len(on_record) < 10


def test_an_interruption_leaves_nothing(mp3, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(os, "replace", interrupt)
    with pytest.raises(KeyboardInterrupt):
        write(mp3)
    assert len(os.listdir(mp3.parent)) == len(TONES)
    assert list_runs() == []


@pytest.mark.parametrize("journal", ["elsewhere", "on it"])
def test_a_really_full_disk(tmp_path, journal):
    """full_disk.py runs on a 1 MB file system of its own, in a private mount namespace."""
    mount = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs -o size=1m tmpfs "$0" && exec "$@"', tmp_path]
    if not shutil.which("unshare") or subprocess.run([*mount, "true"], capture_output=True).returncode:
        pytest.skip("needs the right to mount a file system")
    env = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}
    if journal == "on it":
        env["AUDIOTAG_HOME"] = str(tmp_path / "home")
    subprocess.run([*mount, sys.executable, "-m", "metadata.full_disk", tmp_path], env=env, check=True)


@pytest.mark.parametrize("call", ["fsync", "replace"])
def test_a_full_disk_that_shows_late(track, monkeypatch, call):
    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, call, full)
    with pytest.raises(runs.FileError, match="disk is too full"):
        write(track)
    assert {path.suffix[1:]: path.read_bytes() for path in track.parent.iterdir()} == TONES
    assert list_runs() == []
