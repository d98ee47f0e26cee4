"""What users have stored stays right when a release changes the built-in network's weights."""

import shutil

import numpy as np
import onnx
import pytest
from numpy.testing import assert_allclose
from onnx import numpy_helper

import audiotag
from audiotag.matching import match
from audiotag_plugins.features.convnet import feature
from audiotag_plugins.features.convnet.weights import BUILTIN, read_network
from matching.synthesis import RATE_HZ, tune


@pytest.fixture
def upgrade(monkeypatch):
    """A call gives the built-in network other weights, with the same input and output sizes."""

    def change():
        model, rng = onnx.load_from_string(read_network(BUILTIN)), np.random.default_rng(0)
        kernel = next(tensor for tensor in model.graph.initializer if len(tensor.dims) == 4)
        values = numpy_helper.to_array(kernel)
        kernel.CopyFrom(numpy_helper.from_array(rng.permutation(values), kernel.name))
        monkeypatch.setattr(feature, "read_network", lambda net: model.SerializeToString())

    return change


def test_an_index_never_mixes_the_vectors_of_two_networks(upgrade, write_audio, tmp_path):
    def scores(folder):
        (result,) = match(query, folder, features=["convnet"], jobs=1)
        return [one.score for one in sorted(result.matches, key=lambda one: one.original)]

    query = write_audio(tmp_path / "query.wav", tune(0, 4), RATE_HZ)
    for seed in (1, 2):
        write_audio(tmp_path / "music" / f"{seed}.wav", tune(seed, 4), RATE_HZ)
    before = scores(tmp_path / "music")
    upgrade()
    shutil.copy(query, tmp_path / "music" / "3.wav")
    after = scores(tmp_path / "music")
    assert np.abs(np.subtract(after[:2], before)).min() > 1e-4
    assert after[2] == pytest.approx(1, abs=1e-5)

    shutil.rmtree(audiotag.home.cache_dir("cache"))
    assert_allclose(after, scores(shutil.copytree(tmp_path / "music", tmp_path / "afresh")), atol=1e-6)


@pytest.mark.parametrize("guard", [False, True], ids=["version 1", "version 2"])
def test_a_tagger_and_its_inherited_veto_keep_their_network(upgrade, write_audio, tmp_path, guard):
    def answers():
        tagger = audiotag.load_tagger("folder")
        (used,) = tagger.features
        heard = audiotag.tag(tmp_path / "music", tagger=tagger, threshold=0, jobs=1)
        frames = [used.impl.extract(tune(9, 6))]
        return tagger.identity, tagger.predict([frames]).tolist(), [result.to_json() for result in heard]

    for seed in range(8):
        write_audio(tmp_path / "music" / "ab"[seed % 2] / f"{seed}.wav", tune(seed, 4), RATE_HZ)
    old = audiotag.train("folder", tmp_path / "music", guard=guard, jobs=1).tagger
    assert {label.kind for label in old.heads[-1].labels} == {"veto"}
    before = answers()
    upgrade()
    shutil.rmtree(audiotag.home.cache_dir("cache"))
    new = audiotag.train("folder", tmp_path / "music", name="new", jobs=1).tagger
    assert new.features[0].key != old.features[0].key
    assert len(new.heads) == 1  # a veto that was fitted on other weights is not inherited
    assert answers() == before
