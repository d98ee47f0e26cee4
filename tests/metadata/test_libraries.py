"""Whole libraries through write and undo, judged by independent parsers."""

import os
import shutil

import pytest

from audiotag.errors import FileError, Skip
from audiotag.metadata import Policy, Run, plan, read_tags, undo
from metadata import messy_library, simple_tagger
from metadata.samples import LABELS, REPLACE
from metadata.tag_snapshot import audio_hash, harm


def contents(root):
    return {path: path.read_bytes() for path in sorted(root.rglob("*")) if os.path.isfile(path)}


def write_and_undo(root, policy):
    """Returns the reason for each file that was not written."""
    before, reasons = contents(root), {}
    with Run() as run:
        for path in before:
            planned = plan(read_tags(path), LABELS, policy)
            try:
                assert run.write(path, LABELS, policy) == planned
            except FileError as error:
                assert isinstance(error, Skip)
                reasons[path.relative_to(root).as_posix()] = error.reason
    after = contents(root)
    assert after.keys() == before.keys()
    for path, old in before.items():
        if path.relative_to(root).as_posix() in reasons:
            assert after[path] == old, path
        else:
            assert read_tags(path).tags[0] == "Jazz", path
            assert harm(old, after[path]) == [], path
            if policy is REPLACE:
                assert read_tags(path).genre[0] == "Jazz", path
                assert audio_hash(after[path]) == audio_hash(old), path
    assert {outcome.status for outcome in undo()} == {"restored"}
    assert contents(root) == before
    return reasons


@pytest.fixture(scope="module")
def messy(tmp_path_factory, ffmpeg):
    """(root, entries). Each test leaves the library as it found it."""
    folder = tmp_path_factory.mktemp("messy")
    source, root = folder / "source.wav", folder / "library"
    ffmpeg("-f", "lavfi", "-i", "sine=200:d=1", source)
    return root, messy_library.build(source, root)


def test_the_messy_library_by_command(messy, cli, tmp_path):
    root, entries = messy
    before = contents(root)
    command = ["tag", root, "--tagger", simple_tagger.save(tmp_path / "simple.tagger")]
    command += ["--existing", "replace", "--format", "json"]
    preview = cli(*command, code=1).json
    assert contents(root) == before
    results = cli(*command, "--write-tags", code=1).json
    assert [result["changes"] for result in results] == [result["changes"] for result in preview]

    found = {r["path"]: "tagged" if r["written"] else r["status"] for r in results}
    expected = {str(root / entry["path"]): entry["expected"] for entry in entries if entry["audio"]}
    assert found == expected
    after = contents(root)
    for path, old in before.items():
        if found.get(str(path)) == "tagged":
            assert harm(old, after[path]) == [], path
            assert audio_hash(after[path]) == audio_hash(old), path
        else:
            assert after[path] == old or path.is_symlink(), path

    assert not any(result["written"] for result in cli(*command, "--write-tags", code=1).json)
    cli("undo")
    assert contents(root) == before


def test_the_messy_library(messy):
    root, entries = messy
    for policy in (Policy(), Policy("merge")):
        reasons = write_and_undo(root, policy)
        assert [e["path"] for e in entries if e["expected"] == "tagged" and e["path"] in reasons] == []
    assert {entry["path"] for entry in entries if entry["audio"]} & reasons.keys() == {
        *("broken/empty.mp3", "broken/truncated.m4a", "broken/web page.mp3"),
        *("formats/fragmented.m4a", "formats/piped.wav", "formats/sun.au"),
        *("links/hard a.mp3", "links/hard b.mp3", "links/read-only.mp3"),
    }
    assert (root / "links/alias.mp3").is_symlink()


@pytest.mark.parametrize("policy", [Policy(), Policy("merge"), REPLACE], ids=lambda policy: policy.existing)
def test_other_projects_test_files(shared, tmp_path, policy):
    for path in (shared / "tagfiles").glob("*/*"):
        shutil.copyfile(path, tmp_path / f"{path.parent.name} {path.name}")
    assert write_and_undo(tmp_path, policy).keys() == {
        "mediafile full.dsf",
        "taglib duplicate_id3v2.mp3",
        "taglib tagged.tta",
    }
