import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from mutagen.flac import FLAC

import audiotag
from audiotag.analysis.listening import ROUNDS, spread
from audiotag.metadata import FileTags
from audiotag.tagging.albums import agree, album_key
from audiotag.tagging.choosing import Chooser
from audiotag.tagging.stopping import stopping_rule


@pytest.fixture
def run(probe_tagger, tmp_path):
    return lambda **options: list(audiotag.tag(tmp_path / "music", tagger=probe_tagger, jobs=1, **options))


def labels(result):
    return [each.label for each in result.genres + result.tags]


def retag(path, **fields):
    tags = FLAC(path)
    tags.update(fields)
    tags.save()
    return path


def test_labels_are_ranked_capped_and_consistent(run, song):
    song("a.flac", Jazz=0.7, Rock=0.9, Folk=0.6, calm=0.6, wild=0.8, piano=0.9)
    (result,) = run()
    assert labels(result) == ["Rock", "Jazz", "piano", "wild"]
    assert result.genres[0].score == pytest.approx(0.9, abs=0.01)
    assert labels(run(threshold=0.85)[0]) == ["Rock", "piano"]
    assert labels(run(max_genres=1, max_tags=0)[0]) == ["Rock"]
    assert labels(run(block=["rock", "WILD"], rename={"jazz": "Bebop"})[0]) == [
        "Bebop",
        "Folk",
        "piano",
        "calm",
    ]
    assert labels(run(rename={"Jazz": "Rock"}, max_tags=0)[0]) == ["Rock", "Folk"]


def test_labels_are_renamed_all_at_once_and_blocked_by_either_name(run, song):
    song("a.flac", Jazz=0.7, Rock=0.9)
    assert labels(run(rename={"Jazz": "Rock", "Rock": "Jazz"})[0]) == ["Jazz", "Rock"]
    assert labels(run(rename={"Rock": "Hard Rock"}, block="hard-rock")[0]) == ["Jazz"]


def test_doubt_and_speech_leave_the_file_alone(run, song):
    paths = [song("a.flac", Jazz=0.4), song("b.flac", Jazz=0.9, Speech=0.6)]
    before = [path.read_bytes() for path in paths]
    results = run(write_tags=True)
    assert [(r.outcome, r.reason) for r in results] == [("unsure", ""), ("unsure", "sounds like speech")]
    assert labels(run(threshold=0.8)[1]) == []
    assert [path.read_bytes() for path in paths] == before
    assert audiotag.list_runs() == []


def test_the_preview_is_what_gets_written_and_a_second_run_does_nothing(run, song, calls):
    empty, theirs = song("a.flac", Jazz=0.9, calm=0.8), retag(song("b.flac", Rock=0.9), genre="Fado")
    before = empty.read_bytes()
    preview = run()
    assert empty.read_bytes() == before
    calls()
    written = run(write_tags=True)
    assert [r.changes for r in written] == [r.changes for r in preview]
    assert (FLAC(empty)["genre"], FLAC(empty)["mood"], FLAC(theirs)["genre"]) == (
        ["Jazz"],
        ["calm"],
        ["Fado"],
    )
    stamp = empty.stat().st_mtime_ns
    assert [r.outcome for r in run(write_tags=True)] == ["unchanged"] * 2
    assert (empty.stat().st_mtime_ns, calls()) == (stamp, [])
    assert [undone.status for undone in audiotag.undo(written[0].run)] == ["restored"] * 2
    assert "genre" not in FLAC(empty)


def test_a_file_that_cannot_be_written_still_shows_its_labels(run, song):
    song("a.flac", Jazz=0.9).chmod(0o444)
    for (result,) in (run(), run(write_tags=True)):
        assert (result.status, labels(result), result.changes) == ("skipped", ["Jazz"], ())
        assert "read-only" in result.reason


def test_a_blip_is_not_judged(run, song):
    song("a.flac", 1, Jazz=0.9)
    (result,) = run(write_tags=True)
    assert (result.status, labels(result), result.reason[:9]) == ("skipped", [], "too short")


def test_listening_stops_early_only_when_the_answer_is_clear(run, song, calls):
    clear = song("a.flac", 120, Jazz=0.9)
    run()
    assert len(calls()) == 4
    clear.unlink()
    swing = np.empty(100)
    swing[list(spread(100))] = [0.25, -0.25] * 50
    song("b.flac", 100, Jazz=0.7 + swing, Rock=0.7 - swing)
    cold = run()
    assert len(calls()) == 100
    assert (run(), calls()) == (cold, [])
    assert labels(run(whole=True)[0])[0] == labels(cold[0])[0]


def test_listening_goes_on_until_a_misleading_start_is_outweighed(run, song, calls):
    level = np.empty(100)
    level[list(spread(100))] = [0.8, 0.21] * 18 + [0.15] * 64
    song("a.flac", 100, Jazz=level)
    assert labels(run()[0]) == []
    assert 36 < len(calls()) < 100


def test_the_same_windows_settle_it_when_few_are_left_unheard(probe_tagger):
    rule = stopping_rule(Chooser(audiotag.load_tagger(probe_tagger)))
    frames = np.full((20, 7), 0.01, np.float32)
    frames[:, 0] = [0.8, 0.25] * 10
    assert rule([frames], [20], 21) == 20
    assert rule([frames], [20], 2000) is None


@pytest.mark.parametrize("threshold", [0.3, 0.6])
@pytest.mark.parametrize("unrest", [0.05, 0.15])
def test_the_rule_errs_less_than_a_fixed_count_of_as_many_windows(probe_tagger, threshold, unrest):
    chooser = Chooser(audiotag.load_tagger(probe_tagger), threshold=threshold)
    rule, rng = stopping_rule(chooser), np.random.default_rng(0)
    tracks = np.full((400, 80, 7), 0.01, np.float32)
    levels = rng.uniform(0.1, 0.8, (400, 1, 3)) + rng.normal(0, unrest, (400, 80, 3))
    tracks[..., :3] = np.clip(levels, 0.02, 0.98)

    def first_genres(counts):
        scores = chooser.tagger.predict([[frames[:n]] for frames, n in zip(tracks, counts, strict=True)])
        return np.array([next((genre.label for genre in chooser.choose(row).genres), "") for row in scores])

    counts = [rule([frames], [count for count in ROUNDS if count <= 80], 80) for frames in tracks]
    whole, fixed = first_genres([80] * 400), first_genres([round(np.mean(counts))] * 400)
    assert np.mean(first_genres(counts) != whole) < np.mean(fixed != whole)
    assert np.mean(counts) < 30


def test_one_text_is_one_field_and_one_folder(run, song):
    song("a.flac", Jazz=0.9, calm=0.9), song("Stems/b.flac", Jazz=0.9)
    (result,) = run(fields="genre", skip_folders="Stems")
    assert {change.field for change in result.changes} == {"genre", "audiotag"}


def test_writing_tags_does_not_make_a_long_track_be_opened_again(run, song, monkeypatch):
    song("a.flac", 40, Jazz=0.9)
    assert run(write_tags=True)[0].written
    monkeypatch.delattr("audiotag.analysis.worker.Worker.call")
    assert run()[0].outcome == "unchanged"


def test_an_album_supports_its_doubtful_track_and_spares_its_odd_one(run, song):
    scores = [{"Jazz": 0.9}, {"Jazz": 0.8}, {"Jazz": 0.4, "Folk": 0.2}, {"Rock": 0.8, "Jazz": 0.1}]
    for number, score in enumerate(scores):
        retag(song(f"disc {number}/a.flac", **score), album="Blue", artist="Trio")
    retag(song("disc 0/other.flac", Jazz=0.4), album="Blue", artist="Somebody Else")
    assert [labels(r) for r in run()] == [["Jazz"], ["Jazz"], ["Jazz"], ["Rock"], []]
    assert [labels(r) for r in run(album_agreement=False)] == [["Jazz"], [], ["Jazz"], [], ["Rock"]]


def test_what_counts_as_one_album():
    def key(album="Hits", album_artist="", artist="A"):
        return album_key(FileTags(album=album, album_artist=album_artist, artist=artist))

    assert key() == key("HITS ") != key(artist="B")
    assert key(album_artist="DJ") == key(album_artist="DJ", artist="B")
    assert key(album_artist="Various Artists") != key(album_artist="Various Artists", artist="B")
    assert key("") is key("[Unknown Album]") is key(artist="") is None


@given(arrays(np.float64, st.tuples(st.integers(1, 12), st.integers(1, 6)), elements=st.floats(0, 1)))
def test_agreement_keeps_half_of_a_tracks_own_scores_and_invents_nothing(genres):
    agreed = agree(genres)
    assert (agreed >= genres / 2 - 1e-9).all()
    assert (agreed <= genres.max(axis=0) + 1e-9).all()
    np.testing.assert_allclose(agree(genres[::-1]), agreed[::-1], atol=1e-9)


def test_explain_follows_a_change_of_genre(probe_tagger, song):
    first_half = np.arange(60) < 30
    timeline = audiotag.explain(song("a.flac", 60, Jazz=first_half, Rock=~first_half), tagger=probe_tagger)
    winners = timeline.scores.argmax(axis=1)
    assert list(winners) == [int(start_s > 28.5) for start_s in timeline.starts_s]


@pytest.mark.parametrize(
    "options", [{"existing": "x"}, {"fields": ["x"]}, {"threshold": 2}, {"rename": {"Jazz": "A/B"}}]
)
def test_wrong_options_are_refused_at_the_call(probe_tagger, options):
    with pytest.raises(audiotag.UsageError):
        audiotag.tag([], tagger=probe_tagger, **options)
