"""MagnaTagATune, MajorMiner and Homburg in their real layouts, and on their real label files."""

import csv
import gzip
from collections import Counter

import numpy as np
import pytest

import audiotag
from audiotag import FileError, UsageError
from audiotag.testing import check_plugin


def write_annotations(folder, clips):
    """`clips` maps paths to tags. As published, every cell is quoted."""
    tags = sorted({tag for given in clips.values() for tag in given})
    with open(folder / "annotations_final.csv", "w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, delimiter="\t", quoting=csv.QUOTE_ALL)
        writer.writerow(["clip_id", *tags, "mp3_path"])
        for number, (path, given) in enumerate(clips.items()):
            writer.writerow([2 + 3 * number, *(int(tag in given) for tag in tags), path])


def test_magnatagatune_keeps_its_splits_when_clips_are_broken(tmp_path, stand_ins, load):
    clips = {
        f"{n % 16:x}/some_band-album-{n}.mp3": {"no voice", "rock"} if n % 2 else set() for n in range(20)
    }
    stand_ins(tmp_path / "mp3", list(clips)[1:])
    (tmp_path / "mp3" / "1" / "some_band-album-1.mp3").write_bytes(b"")
    write_annotations(tmp_path, clips)
    check_plugin("dataset", "magnatagatune", data=tmp_path)
    corpus = load("magnatagatune", tmp_path)
    numbers = np.array([int(track.path.stem.split("-")[-1]) for track in corpus.tracks])
    paper, standard = corpus.splits["paper"](), corpus.splits["standard"]()
    assert numbers.tolist() == list(range(2, 20))
    assert (numbers[paper.valid].tolist(), numbers[paper.test].tolist()) == ([5, 15], [6, 7, 16, 17])
    assert (numbers[standard.valid].tolist(), numbers[standard.test].tolist()) == ([12], [13, 14, 15])
    assert (corpus.tracks[1].labels, corpus.tracks[1].artist) == ({"no voice": 1, "rock": 1}, "some band")
    assert corpus.label_kinds == {"no voice": "other", "rock": "genre"}


def test_magnatagatune_takes_a_separator_at_the_end_of_each_line(tmp_path, stand_ins, load):
    stand_ins(tmp_path, ["0/a.mp3"])
    (tmp_path / "annotations_final.csv").write_text("clip_id;rock;slow;mp3_path;\n2;1;0;0/a.mp3;\n")
    assert [track.labels for track in load("magnatagatune", tmp_path).tracks] == [{"rock": 1}]


def test_magnatagatune_at_full_size(shared, tmp_path, stand_ins, load):
    with gzip.open(shared / "labels" / "magnatagatune_clips.tsv.gz", "rt", encoding="utf-8") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    clips = {row["mp3_path"]: set(row["all_tags"].split("|")) - {""} for row in rows}
    write_annotations(stand_ins(tmp_path, clips), clips)
    corpus = load("magnatagatune", tmp_path)
    assert [set(track.labels) for track in corpus.tracks] == list(clips.values())
    assert len(corpus.label_kinds) == 188
    standard = corpus.splits["standard"]()
    for part in ("train", "valid", "test"):
        assert getattr(standard, part) == [number for number, row in enumerate(rows) if row["split"] == part]
    assert standard.labels == {tag for row in rows for tag in row["top50_tags"].split("|")} - {""}


@pytest.mark.parametrize("name", ["three_column.txt", "three_columns.txt"])
def test_majorminer_follows_the_paper(tmp_path, stand_ins, write_audio, load, name):
    clips = [f"/old/place/album {n // 2}/{n % 2:02}.mp3" for n in range(11, -1, -1)]
    lines = [f"hip hop\t{n + 1}\t{clip}" for n, clip in enumerate(clips)]
    lines += [f"drum\t3\t{clips[1]}", f"rare\t1\t{clips[2]}", f"silent\t1\t{clips[0]}"]
    stand_ins(tmp_path / "audio", [clip.removeprefix("/old/place/") for clip in clips])
    write_audio(tmp_path / "audio" / "short.wav", np.zeros(7 * 22_050))
    (tmp_path / name).write_text("\n".join(["rare\t99\tshort.wav", *lines]))
    check_plugin("dataset", "majorminer", data=tmp_path)
    corpus = load("majorminer:top=2", tmp_path)
    assert corpus.kind == "frequency"
    assert [track.labels for track in corpus.tracks[:2]] == [{"hip hop": 2, "drum": 3}, {"hip hop": 3}]
    assert corpus.tracks[0].path == tmp_path / "audio" / "album 5" / "00.mp3"
    split = corpus.splits["paper"]()
    assert (len(corpus.tracks), split.valid, split.test) == (11, [5], [6, 7])


@pytest.mark.parametrize(("dataset", "split"), [("majorminer", "paper"), ("magnatagatune", "standard")])
def test_the_tag_sets_evaluate_on_stand_in_audio(tmp_path, write_audio, dataset, split):
    clips = {f"{n % 16:x}/band-{n}.mp3": {"bass" if n % 3 else "flute"} for n in range(32)}
    for number, (name, tags) in enumerate(clips.items()):
        tone_hz = number + (100 if "bass" in tags else 2000)
        write_audio(tmp_path / name, 0.5 * np.sin(2 * np.pi * tone_hz / 22_050 * np.arange(9 * 22_050)))
    write_annotations(tmp_path, clips)
    (tmp_path / "three_column.txt").write_text(
        "".join(f"{min(tags)}\t2\t{name}\n" for name, tags in clips.items())
    )
    result = audiotag.evaluate(dataset, tmp_path, features=["lm:bands=8"], summary="m", split=split, jobs=1)
    assert (result.labels, result.scores["roc_auc"]) == (["bass", "flute"], 1)


@pytest.mark.parametrize(
    ("dataset", "name", "text", "message"),
    [
        ("majorminer", "three_column.txt", "Title\ndrum\t\ta.mp3\nrap\t1\ta.mp3", "line 2: count must be"),
        (
            "magnatagatune",
            "annotations_final.csv",
            "clip_id,pop,mp3_path\n1,1.0,a\n2,2,b",
            "line 3: pop must be",
        ),
    ],
)
def test_a_wrong_cell_is_named(tmp_path, load, dataset, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(FileError, match=message):
        load(dataset, tmp_path)


def test_homburg(tmp_path, stand_ins, load):
    names = ["raphiphop/Some_Crew-A_Song-Remix.mp3", "folkcountry/Duo-Tune.mp3", "extras/Duo-Talk.mp3"]
    check_plugin("dataset", "homburg", data=stand_ins(tmp_path / "homburg_audio", names).parent)
    found = [(track.labels, track.artist) for track in load("homburg", tmp_path).tracks]
    assert found == [({"Folk & Country": 1}, "Duo"), ({"Hip-Hop": 1}, "Some Crew")]


def test_homburg_at_full_size(shared, tmp_path, stand_ins, load):
    names = [line[1:] for line in (shared / "labels" / "homburg_files.txt").read_text("utf-8").splitlines()]
    counts = Counter(
        label for track in load("homburg", stand_ins(tmp_path, names)).tracks for label in track.labels
    )
    assert (counts.total(), len(counts), counts["Rock"], counts["Funk & Soul"]) == (1886, 9, 504, 47)


@pytest.mark.parametrize("dataset", ["homburg", "magnatagatune", "majorminer", "folder", "library"])
def test_each_says_what_it_needs(tmp_path, load, dataset):
    with pytest.raises(UsageError, match="needs --data FOLDER, holding"):
        load(dataset, None)
    with pytest.raises(FileError, match=tmp_path.name):
        load(dataset, tmp_path)
