import io
import subprocess
import zlib

import numpy as np
import pytest
import soundfile
from scipy import signal
from sklearn.linear_model import LogisticRegression

from audiotag.learning.calibration import NEVER
from training import audio, corpus, gather, heads, labelled, vocabulary

GTZAN = [
    "Johnny Cash",
    "AC/DC",
    "Pink",
    "Motorhead",
    "Queen",
    "Miles Davis",
    "Barbra Streisand; Donna Summer",
]


@pytest.mark.parametrize(
    ("artist", "shared"),
    [
        ("Cash, Johnny & the Tennessee Two", True),
        ("Cash, Johnny R", True),
        ("AC-DC", True),
        ("P!nk", True),
        ("Motörhead", True),
        ("Queen [1]", True),
        ("Davis, Miles Quintet", True),
        ("Someone feat. Donna Summer", True),
        ("Pink Floyd", False),
        ("Johnny Otis", False),
    ],
)
def test_gtzans_artists_are_recognised_however_spelled(artist, shared):
    acts = corpus.acts_of(GTZAN)
    assert corpus.shares_an_act(artist, acts) == shared


def test_gtzans_and_unknown_artists_are_kept_from_the_network(tmp_path):
    rows = [("a.mp3", "Brown, James", b""), ("b.mp3", "Queen", b""), ("c.mp3", "?page_disco", b"")]
    gather.write_source(rows, tmp_path / "music/set")
    (tmp_path / "index.txt").write_text("## a note\nrock.00001.wav ::: Queen ::: A song\n")
    kept = corpus.without_gtzan_artists(corpus.list_clips(tmp_path / "music"), tmp_path)
    assert [clip.name for clip in kept] == ["set/a.mp3"]


def test_sounds_are_lifted_out_of_a_flash_file():
    def tag(kind, body):
        return (kind * 64 + 63).to_bytes(2, "little") + len(body).to_bytes(4, "little") + body

    body = bytes(5) + tag(14, b"id\x2f4444ssMP3!") + tag(14, b"id\x1f4444ADPCM") + tag(9, b"rgb") + bytes(2)
    assert list(gather.flash_sounds(b"CWS\x06size" + zlib.compress(body))) == [b"MP3!"]


def test_a_playlists_song_is_abridged_and_gets_the_labels_of_its_row(tmp_path, monkeypatch):
    clone, song = tmp_path / "owner/player", io.BytesIO()
    soundfile.write(song, np.linspace(0, 1, 90 * audio.RATE_HZ), audio.RATE_HZ, format="FLAC")
    subprocess.check_output(["git", "init", clone])
    blob = subprocess.check_output(
        ["git", "-C", clone, "hash-object", "-w", "--stdin"], input=song.getvalue()
    )
    row = {"blob": blob.decode()[:10], "artist": "Queen", "genres": "House+Pop", "voice": "female"}
    rows = [row | {"repository": "owner/player"}, row | {"repository": "owner/absent", "blob": "0"}]
    monkeypatch.setattr(labelled, "read_table", lambda _: rows)
    (tmp_path / "index.txt").touch()

    gather.write_source(gather.playlists(tmp_path), tmp_path / "music/playlists")

    (item,) = labelled.labelled_clips(tmp_path / "music", tmp_path)
    assert (item.genres, item.voice) == (["House", "Pop", "Electronic"], "female vocals")
    places = 2 * soundfile.read(item.clip.path)[0].reshape(-1, audio.WINDOW_SAMPLES).mean(axis=1)
    np.testing.assert_allclose(places, (np.arange(9) + 0.5) / 9, atol=0.002)


def test_every_label_in_the_tables_is_in_the_vocabulary():
    genres, voices = labelled.model_labels()
    keys = [*genres.values(), *labelled.PAGES.values(), *(key for key, _ in labelled.FOLDERS.values())]
    keys += [track["genres"] for track in labelled.playlist_tracks().values()]
    assert {genre for key in keys for genre in labelled.with_parents(key)} == set(vocabulary.GENRES)
    assert set(voices.values()) == {*vocabulary.VOICES, "mixed"}
    assert {track["voice"] for track in labelled.playlist_tracks().values()} == {*vocabulary.VOICES, ""}
    outputs = {output for names, _ in vocabulary.TEACHER_TAGS.values() for output in names.split(",")}
    assert outputs <= set(vocabulary.TEACHER_OUTPUTS)
    tags = {output.partition(":")[2] for output in vocabulary.TEACHER_OUTPUTS}
    assert {vocabulary.TEACHER_WORDS.get(genre, genre.lower()) for genre in vocabulary.GENRES} <= tags


def test_the_heads_agree_with_scikit_learn():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(300, 6))
    targets = rows[:, :2] + rng.normal(size=(300, 2)) > 0.5
    scaled = (rows - rows.mean(axis=0)) / (rows.std(axis=0) + 0.01)
    expected = LogisticRegression(alpha=5, tol=1e-8).fit(scaled, targets[:, 1]).predict_proba(scaled)[:, 1]
    penalty = np.diag(5 * (rows.std(axis=0) + 0.01) ** 2)
    actual = heads.fit(rows, targets, np.ones(targets.shape), penalty).probabilities(rows)[:, 1]
    np.testing.assert_allclose(actual, expected, atol=2e-3)


@pytest.mark.parametrize(
    ("text", "genres"),
    [("Hip-Hop-Electronic", "Hip-Hop+Electronic"), ("pop", "Pop"), ("Jazz-Experimental", ""), ("n/a", "")],
)
def test_a_tables_genres_become_ours(text, genres):
    assert labelled.table_genres(text) == genres


@pytest.mark.parametrize("coding", [coding for coding in audio.CODINGS if coding[0] != "aac"])
def test_a_trip_through_an_encoder_keeps_the_samples_in_place(coding):
    clean = 0.3 * signal.chirp(np.arange(16_000) / 16_000, 200, 1, 2000)
    assert 0 < (audio.through_encoder(clean, *coding) - clean).std() < 0.3 * clean.std()


def test_a_label_that_only_an_artists_identity_predicts_gets_no_threshold():
    rng = np.random.default_rng(0)
    rows = np.repeat(rng.normal(size=(60, 80)), 5, axis=0)
    truth = np.repeat(rng.random((60, 1)) < 0.3, 5, axis=0)
    ones, artists = np.ones(truth.shape), [str(row // 5) for row in range(300)]
    seen = heads.fit(rows, truth, ones, np.eye(80)).probabilities(rows)
    unseen = heads.held_out(rows, truth, ones, np.eye(80), artists)
    cuts = [heads.threshold(scores[:, 0], ones[:, 0], 0.5, (truth[:, 0], 0.9)) for scores in (seen, unseen)]
    assert cuts == [0.5, NEVER]
