"""The datasets of the user's own files: `folder`, `library` and `csv`, and the table reader beneath."""

import csv
import io

import mutagen
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from audiotag import FileError
from audiotag.metadata import Labels, Policy, Run
from audiotag.tables import read_table
from audiotag.testing import check_plugin


def test_folder_labels_by_the_first_subfolder(tmp_path, stand_ins, load, caplog):
    stand_ins(tmp_path, ["Fado/album/a.mp3", "Fado/cover.jpg", "Tango/b.FLAC", "Tango/._b.flac", "loose.mp3"])
    check_plugin("dataset", "folder", data=tmp_path)
    found = [(track.path.name, track.labels) for track in load("folder", tmp_path).tracks]
    assert found == [("a.mp3", {"Fado": 1}), ("b.FLAC", {"Tango": 1})]
    assert "in no subfolder: 1" in caplog.text


@pytest.fixture
def library(tmp_path, write_audio):
    def add(name, **tags):
        path = write_audio(tmp_path / f"{name}.flac", np.zeros(500))
        file = mutagen.File(path)
        file.update(tags)
        file.save()
        return path

    for number, genre in enumerate(["Hip-Hop", "hip hop", "Hip-Hop", "Grime; Hip-Hop"]):
        add(f"rap{number}", genre=genre, artist=f"MC {number} feat. Guest")
    for number in range(4):
        add(f"fado{number}", genre="Fado/World", artist=f"Singer {number}", albumartist="Various Artists")
        add(f"polka{number}", genre="Polka", artist=f"Soloist {number}", albumartist="One Band")
        add(f"other{number}", genre="Other", artist=f"Someone {number}")
        with Run() as run:
            run.write(add(f"ours{number}", artist=f"Unheard {number}"), Labels(genres=("Jazz",)), Policy())
    return tmp_path


def test_library_learns_the_users_common_genres_and_never_ours(library, load, caplog):
    assert mutagen.File(library / "ours0.flac")["genre"] == ["Jazz"]
    check_plugin("dataset", "library:min_tracks=4", data=library)
    corpus = load("library:min_tracks=4", library)
    assert [track.labels for track in corpus.tracks] == [{"Fado": 1}] * 4 + [{"Hip-Hop": 1}] * 4
    assert (corpus.tracks[0].artist, corpus.default_split) == ("Singer 0", "artist")
    assert "4 tracks or 3 artists: Grime, Polka, World" in caplog.text


def test_library_keeps_the_genres_whose_names_hold_a_slash(tmp_path, write_audio, load):
    genres = ["Pop/Rock", "Singer/Songwriter; Folk", "Hip-Hop/Rap"]
    for number, genre in enumerate(genres):
        file = mutagen.File(write_audio(tmp_path / f"{number}.flac", np.zeros(500)))
        file["genre"] = genre
        file.save()
    tracks = load("library:min_tracks=1,min_artists=1", tmp_path).tracks
    assert [label for track in tracks for label in track.labels] == [
        "Pop-Rock",
        "Singer-Songwriter",
        "Hip-Hop",
    ]


def test_a_library_with_too_little_says_how_to_lower_the_bar(library, load):
    with pytest.raises(FileError, match=r"none is common enough.*library:min_tracks"):
        load("library", library)


@pytest.fixture
def table(tmp_path, stand_ins, load):
    stand_ins(tmp_path, ["a.mp3", "sub/b é.mp3"])

    def read(text, spec="csv"):
        (tmp_path / "labels.csv").write_bytes(text.encode() if isinstance(text, str) else text)
        return load(spec, tmp_path / "labels.csv")

    return read


@pytest.mark.parametrize(
    "text",
    [
        "path,genre,artist\na.mp3,Jazz,X\nsub/b é.mp3,Électro,\n",
        "\ufeffMy labels;;\r\n\r\n Path ; GENRE ;Artist;\r\n"
        "./a.mp3; Jazz ;X;\r\n;;\r\nsub\\b é.mp3;Électro;N/A\r\n",
        'Artist\tFile Name\tGenres\tNote\r"X"\t"a.mp3"\t"Jazz"\t"two\nlines"\r\tsub/b é.mp3\tÉlectro',
        "sep=|\npath|label|artist\na.mp3|Jazz|X\npath|label|artist\nsub/b e\u0301.mp3|Électro|\na.mp3|Jazz|X",
    ],
)
def test_a_table_as_people_save_it(table, tmp_path, text):
    corpus = table(text)
    assert corpus.kind == "label"
    assert [(track.path, track.labels, track.artist) for track in corpus.tracks] == [
        (tmp_path / "a.mp3", {"Jazz": 1}, "X"),
        (corpus.tracks[1].path, {"Électro": 1}, ""),
    ]
    assert corpus.tracks[1].path.samefile(tmp_path / "sub" / "b é.mp3")
    check_plugin("dataset", "csv", data=tmp_path / "labels.csv")


def test_columns_decide_the_task_and_the_kinds(table):
    text = 'path,genre,mood,tags,era\na.mp3,Jazz,"calm, sad",piano;solo,50s\nsub/b é.mp3,Jazz,,,'
    corpus = table(text)
    assert corpus.kind == "presence"
    assert corpus.label_kinds == {
        "Jazz": "genre",
        "calm": "mood",
        "sad": "mood",
        "piano": "other",
        "solo": "other",
    }
    assert [track.labels for track in table(text, "csv:columns=Genre+era").tracks] == [
        {"Jazz": 1, "50s": 1},
        {"Jazz": 1},
    ]
    assert table(text, "csv:min_tracks=2").tracks[0].labels == {"Jazz": 1}
    counted = table("path;tag;count;split\na.mp3;drum;2;Train\na.mp3;drum;0,5;\nsub/b é.mp3;rap;1;test")
    assert (counted.kind, counted.tracks[0].labels) == ("frequency", {"drum": 2.5})
    assert counted.splits[counted.default_split]().test == [1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no line names the columns path"),
        ("a.mp3,Jazz", "add a header line"),
        ("path,style\na.mp3,Jazz", "only path, style; choose one with"),
        ("path,genre,genres\na.mp3,Jazz,Pop", "'genre' and 'genres' mean the same"),
        ("path,genre\n\na.mp3,Jazz,Pop", "line 3: 3 cells under 2 columns"),
        ('path,genre\na.mp3,"Jazz\nb.mp3,Pop\n', "line 2: a quotation mark is not closed"),
        ("path,genre\n,Jazz", "line 2: its path is empty"),
        ("path,genre\nc.mp3,Jazz", "csv:audio=FOLDER"),
        ("path,tag,count\na.mp3,drum,many", "line 2: count must be a number"),
        ("path;tag;count\na.mp3;drum;1,200", "'1,200' is ambiguous"),
        ("path;tag;count\na.mp3;drum;1.200", "'1.200' is ambiguous"),
        ("path,genre,split\na.mp3,Jazz,train\na.mp3,Jazz,test", "line 3: a.mp3 is in two parts"),
        ("path,genre\na.mp3,Électro".encode("cp1252"), "line 2: .* is not UTF-8 text; save it"),
        ("path,genre\na.mp3,Jazz".encode("utf-16"), "not UTF-8 text; save it"),
    ],
)
def test_a_table_that_is_unclear_gets_the_cause(table, text, message):
    with pytest.raises(FileError, match=f"labels.csv: .*{message}"):
        table(text)


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("tables") / "table.csv"


cells = st.text(',;|"\t aé', min_size=1, max_size=6).map(str.strip).filter(bool)


@given(rows=st.lists(st.tuples(cells, cells), max_size=5), delimiter=st.sampled_from(",;\t|"))
def test_what_the_csv_module_writes_reads_back(scratch, rows, delimiter):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([("path", "genre"), *rows])
    scratch.write_bytes(text.getvalue().encode())
    assert [(row["path"], row["genre"]) for row in read_table(scratch, ["path"]).rows] == rows


def test_the_real_4q_table(shared, tmp_path, stand_ins, load):
    labels = shared / "labels" / "mer4q.csv"
    stand_ins(tmp_path, ["MT0000004637.mp3"])
    corpus = load(f"csv:audio={tmp_path},columns=genre", labels)
    assert (len(corpus.tracks), len(corpus.label_kinds), corpus.default_split) == (900, 21, "artist")
    assert corpus.tracks[0].labels == {"Country": 1, "International": 1}
