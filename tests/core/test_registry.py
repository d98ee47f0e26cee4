import pickle
from dataclasses import dataclass
from typing import Literal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from audiotag import options, registry
from audiotag.errors import AudiotagError, UsageError

HOOK = """
from audiotag.plugin import FeatureSpec, hookimpl
@hookimpl
def audiotag_features():
    return {}
"""

type Mode = Literal["a", "b"]


@dataclass
class Sample:
    count: int = 1
    gain: float | None = None
    loud: bool = False
    mode: Mode = "a"
    file: str = ""


def build(text):
    name, given = options.split(text)
    return options.construct(name, Sample, given)


def test_options_take_their_fields_types():
    assert build(r"x: count=3, Gain=0.5,loud=YES,mode=B,file=C:\a, b.onnx") == Sample(
        3, 0.5, True, "b", r"C:\a, b.onnx"
    )


@given(st.builds(Sample, st.integers(), st.none() | st.floats(-9, 9), st.booleans(), st.sampled_from("ab")))
def test_spelling_options_and_reading_them_agree(sample):
    assert build(options.spell("x", Sample, options.values(sample))) == sample


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x:cuont=1", "no option 'cuont'; its options: count"),
        ("x:count=1.5", "count must be a whole number"),
        ("x:gain=nan", "gain must be a number"),
        ("x:mode=c", "mode must be a or b"),
        ("x:loud", "key=value"),
    ],
)
def test_wrong_options_are_explained(text, message):
    with pytest.raises(UsageError, match=message):
        build(text)


def test_an_unknown_name_gets_a_suggestion():
    with pytest.raises(UsageError, match="unknown feature 'mfc'; did you mean 'mfcc'"):
        registry.feature("mfc")


def test_broken_and_duplicate_plugins_are_reported_and_stop_nothing(install, cli):
    install("a_rival", HOOK.format('[FeatureSpec(name="lm", target="x:y", revision=9)]'))
    install("bad_import", "import missing_library")
    install("bad_hook", HOOK.format("[1]"))
    install("bad_name", HOOK.format("[]").replace("audiotag_features", "audiotag_faetures"))
    install("bad_target", HOOK.format('[FeatureSpec(name="ghost", target="nowhere:Ghost")]'))
    result = cli("plugins", "--format", "json")
    listed = {(line["kind"], line["name"]): line["package"] for line in result.json}
    assert listed["feature", "lm"] == listed["model", "svm"] == listed["dataset", "gtzan"] == "audiotag"
    for culprit in ("a_rival", "missing_library", "bad_hook", "audiotag_faetures", "ghost"):
        assert culprit in result.stderr


def test_a_stored_revision_stays_computable(install):
    specs = '[FeatureSpec(name="two", target="audiotag_plugins.features.lm:Lm", revision=r) for r in (2, 1)]'
    install("revised", HOOK.format(specs))
    new = registry.feature("two:bands=16")
    old = registry.rebuild("feature", {**new.to_json(), "revision": 1})
    assert (new.spec.revision, old.spec.revision) == (2, 1)
    assert pickle.loads(pickle.dumps(old)).key == old.key != new.key
    with pytest.raises(AudiotagError, match="revision 3"):
        registry.rebuild("feature", {**new.to_json(), "revision": 3})
