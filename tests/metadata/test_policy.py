"""Whose values are whose, and what each policy does with them."""

import json
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from audiotag.errors import UsageError
from audiotag.metadata import FileTags, Labels, Policy, plan
from metadata.samples import LABELS

POLICIES = ("keep", "merge", "replace")


def after(tags, labels=LABELS, existing="keep", **options):
    return replace(tags, **{c.field: c.new for c in plan(tags, labels, Policy(existing, **options))})


def test_empty_fields_are_filled():
    tags = after(FileTags())
    assert (tags.genre, tags.mood) == (("Jazz", "Soul"), ("Calm", "Happy"))
    assert tags.tags == ("Jazz", "Soul", "Funk", "Calm", "Happy", "piano")
    assert json.loads(tags.audiotag[0]) == {
        "v": 1,
        "tagger": "test",
        "genre": ["Jazz", "Soul"],
        "mood": ["Calm", "Happy"],
        "tags": list(tags.tags),
    }
    assert tags.user_genres == ()


@pytest.mark.parametrize(
    ("tags", "keep", "merge", "replaced"),
    [
        (FileTags(genre=("Fado",)), "Fado", "Fado|Jazz|Soul", "Jazz|Soul"),
        (FileTags(genre=("Fado",), single_genre=True), "Fado", "Fado", "Jazz"),
        (FileTags(genre_elsewhere=("Fado",)), "", "Fado|Jazz|Soul", "Jazz|Soul"),
        (FileTags(genre_elsewhere=("Fado",), single_genre=True), "", "", "Jazz"),
        (FileTags(genre=("Other", " ", "<Unknown>"), genre_elsewhere=("Other",)), *["Jazz|Soul"] * 3),
        (FileTags(genre=("pop/JAZZ",)), "pop/JAZZ", "pop/JAZZ|Soul", "Jazz|Soul"),
        (FileTags(genre=("Caf\ufffd",)), "Caf\ufffd", "Caf\ufffd", "Jazz|Soul"),
    ],
)
def test_existing_genres(tags, keep, merge, replaced):
    assert ["|".join(after(tags, existing=name).genre) for name in POLICIES] == [keep, merge, replaced]


def test_our_own_values_are_updated():
    newer = Labels(("Blues",), tagger="newer")
    assert after(after(FileTags()), newer).genre == ("Blues",)
    merged = after(after(FileTags(genre=("Fado",)), existing="merge"), newer)
    assert (merged.genre, merged.user_genres) == (("Fado", "Blues"), ("Fado",))
    assert merged.mood == ("Calm", "Happy")


@pytest.mark.parametrize(
    ("joined", "users"), [("Jazz/Soul", ()), ("Fado; Jazz; Soul", ("Fado",)), ("Pop/Rock", ("Pop/Rock",))]
)
def test_our_values_stay_ours_when_another_program_joins_them(joined, users):
    assert replace(after(FileTags()), genre=(joined,)).user_genres == users


@pytest.mark.parametrize("corrected", [("Fado",), ("Soul",), ("Fado", "Soul"), ("Jazz", "Soul", "Fado")])
def test_a_correction_is_not_corrected_back(corrected):
    assert plan(replace(after(FileTags()), genre=corrected), LABELS, Policy()) == ()


def test_a_value_that_the_user_had_stays_theirs():
    tags = after(FileTags(genre=("Jazz",)), existing="replace")
    assert (tags.genre, tags.user_genres) == (("Jazz", "Soul"), ("Jazz",))


@pytest.mark.parametrize("record", ["mine", "[]", '{"v":1,"genre":7}', '{"v":Infinity}', "[" * 9999])
def test_a_mangled_record_claims_nothing(record):
    assert after(FileTags(genre=("Fado",), audiotag=(record,))).genre == ("Fado",)


@pytest.mark.parametrize("existing", POLICIES)
def test_an_unsure_tagger_changes_nothing(existing):
    assert plan(after(FileTags()), Labels(tagger="other"), Policy(existing)) == ()


def test_options():
    single = after(FileTags(), single_value=True)
    assert (single.genre, single.mood, len(single.tags)) == (("Jazz",), ("Calm",), 6)
    assert after(FileTags(), max_genres=3).genre == LABELS.genres
    assert [change.field for change in plan(FileTags(), LABELS, Policy(fields=("mood",)))] == [
        "mood",
        "audiotag",
    ]


@pytest.mark.parametrize("options", [{"existing": "add"}, {"fields": ("comment",)}, {"max_genres": 0}])
def test_wrong_options(options):
    with pytest.raises(UsageError):
        Policy(**options)


def test_labels_hold_no_separators():
    assert after(FileTags(), Labels(("R&B/Soul", "a, b;\0c"))).genre == ("R&B Soul", "a b c")


VALUES = st.lists(st.sampled_from(["Jazz", "jazz", "Soul", "Fado", "Other", "Pop/Soul"]), max_size=3).map(
    tuple
)


@settings(max_examples=400)
@given(VALUES, VALUES, VALUES, VALUES, st.booleans(), st.sampled_from(POLICIES), st.sampled_from(POLICIES))
def test_plans_settle_and_keep_the_users_values(genre, elsewhere, first, second, single, earlier, existing):
    start = FileTags(genre=genre, genre_elsewhere=elsewhere, single_genre=single)
    before = after(start, Labels(first), earlier)
    tags = after(before, Labels(second), existing)
    assert plan(tags, Labels(second), Policy(existing)) == ()
    assert FileTags.from_json(tags.to_json()) == tags
    if "replace" not in (earlier, existing):
        assert set(genre) - {"Other"} <= set(tags.genre)
        assert {name.lower() for name in tags.user_genres} == {name.lower() for name in start.user_genres}
