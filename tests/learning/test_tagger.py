"""The tagger file."""

import json
import shutil
import subprocess
import sys
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from audiotag import FileError, UsageError, list_taggers, load_tagger
from audiotag.learning import archive
from audiotag.learning.tagger import Label

VERSION_1 = Path(__file__).parent / "files" / "version1.tagger"
"""Heads of each classifier and kind of target, on `lm:bands=4`. Never write it again."""
TRACKS = [
    [np.abs(np.sin(np.outer(np.arange(300), [1, 2, 3, 4 + shift]), dtype=np.float32)) * gains]
    for shift, gains in [(0, np.float32([3, 1, 1, 1])), (1, np.float32([1, 1, 1, 3]))]
]


def test_version_1_still_gives_its_answers():
    tagger = load_tagger(VERSION_1)
    expected = json.loads(VERSION_1.with_suffix(".json").read_text())
    assert [label.name for label in tagger.labels] == expected["labels"]
    assert_allclose(tagger.predict(TRACKS), expected["probabilities"], atol=1e-4)


def test_saving_and_loading_changes_nothing(tmp_path):
    tagger = load_tagger(VERSION_1)
    tagger.save(tmp_path / "copy")
    copy = load_tagger(tmp_path / "copy")
    assert_array_equal(copy.predict(TRACKS), tagger.predict(TRACKS))
    assert (copy.identity, copy.trained_on, copy.labels) == (
        tagger.identity,
        tagger.trained_on,
        tagger.labels,
    )
    assert len(copy.features) == 1
    assert_allclose(copy.predict(TRACKS[1:]), tagger.predict(TRACKS)[1:], atol=1e-5)


def test_identity_follows_the_answers_not_the_name():
    tagger = load_tagger(VERSION_1)
    assert replace(tagger, name="other", info={}).identity == tagger.identity
    head = tagger.heads[0]
    changed = replace(head, state={**head.state, "bias": head.state["bias"] + 1})
    assert replace(tagger, heads=[changed, *tagger.heads[1:]]).identity != tagger.identity


@pytest.mark.parametrize("tagger", [None, str(VERSION_1)])
def test_loading_imports_no_heavy_library(tagger):
    code = (
        f"import sys, audiotag; audiotag.load_tagger({tagger!r}); "
        "print(*{'scipy', 'sklearn', 'onnxruntime', 'av'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("damaged") / "damaged.tagger"


@given(where=st.floats(0, 1, exclude_max=True), cut=st.booleans())
def test_damage_is_reported_or_harmless(scratch, where, cut):
    data = bytearray(VERSION_1.read_bytes())
    position = int(where * len(data))
    data[position] ^= 0x55
    scratch.write_bytes(data[:position] if cut else data)
    try:
        tagger = load_tagger(scratch)
    except FileError as error:
        assert "damaged.tagger: not a tagger file, or a damaged one" in str(error)
    else:
        assert tagger.identity == load_tagger(VERSION_1).identity


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda c: c.update(version=3), "version 3, is too new; upgrade audiotag"),
        (lambda c: c["features"][0].update(name="chroma"), "cannot be used: unknown feature 'chroma'"),
        (lambda c: c["features"][0].update(revision=99), "revision 99 of feature 'lm' is not installed"),
        (lambda c: c["heads"][0]["state"].update(weights=np.ones((1, 1))), "damaged"),
        (lambda c: c["heads"][0]["calibration"].update(scale=float("nan")), "damaged"),
        (lambda c: c["heads"][0]["labels"][0].update(name="a/b"), "damaged"),
        (lambda c: c["heads"][0].update(kind="other"), "damaged"),
        (lambda c: c.update(heads=[]), "damaged"),
    ],
)
def test_a_file_that_cannot_work_is_refused_on_loading(tmp_path, change, message):
    content = archive.read(VERSION_1)
    change(content)
    archive.write(tmp_path / "changed", content)
    with pytest.raises(FileError, match=message):
        load_tagger(tmp_path / "changed")


def test_an_array_of_objects_is_never_unpickled(tmp_path):
    with zipfile.ZipFile(tmp_path / "objects", "w") as file:
        file.writestr(archive.MANIFEST, '{"$member": "0.npy"}')
        with file.open("0.npy", "w") as member:
            np.save(member, np.array([{}]))
    with pytest.raises(FileError, match="allow_pickle"):
        load_tagger(tmp_path / "objects")


def test_names_and_a_damaged_neighbour(home, caplog):
    (home / "taggers").mkdir()
    shutil.copy(VERSION_1, home / "taggers" / "mine.tagger")
    (home / "taggers" / "broken.tagger").write_text("no")
    assert [entry.name for entry in list_taggers()] == ["default", "mine"]
    assert "broken.tagger" in caplog.text
    assert load_tagger("mine").name == "mine"
    with pytest.raises(UsageError, match=r"'mien'; taggers: .*mine"):
        load_tagger("mien")


@pytest.mark.parametrize("name", ["", " ", "Pop/Rock", "a,b", "a;b", "a\nb"])
def test_a_label_is_one_value_to_a_player(name):
    with pytest.raises(ValueError, match="blank, or holds"):
        Label(name)
