"""The converters, on the real weights where those are at hand."""

import io

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import ndimage

from audiotag import registry
from audiotag.learning.tagger import load_tagger
from audiotag.testing import check_plugin
from audiotag_plugins.features.convnet import checkpoint, choi, mel, musicnn, pull, tags
from audiotag_plugins.features.convnet.runtime import Network
from audiotag_plugins.features.convnet.weights import pulled_path


def fields(message, number):
    """A protobuf message's nested messages with that field number."""
    stream = io.BytesIO(message)
    while stream.tell() < len(message):
        field, wire_type = divmod(checkpoint._varint(stream), 8)
        size = 4 if wire_type == 5 else checkpoint._varint(stream)
        value = size if wire_type == 0 else stream.read(size)
        if field == number:
            yield value


@pytest.fixture(scope="module")
def msd_musicnn(shared):
    """Converted from the constants of TensorFlow's frozen graph."""
    weights = {}
    for node in fields((shared / "weights/MSD_musicnn.pb").read_bytes(), 1):
        for tensor in (
            t for entry in fields(node, 5) for value in fields(entry, 2) for t in fields(value, 8)
        ):
            values = b"".join([*fields(tensor, 4), *fields(tensor, 5)])
            shape = [next(fields(axis, 1)) for dims in fields(tensor, 2) for axis in fields(dims, 2)]
            if list(fields(tensor, 1)) == [1]:
                weights[next(fields(node, 1)).decode()] = np.frombuffer(values, "<f4").reshape(shape)
    return musicnn.to_onnx(weights)


def test_musicnn_agrees_with_tensorflow(msd_musicnn, shared):
    reference = np.load(shared / "weights/musicnn_reference.npz")
    network = Network(msd_musicnn)
    actual = [network.run(patch, "tags") for patch in reference["patches"]]
    assert_allclose(actual, reference["MSD_musicnn"], atol=1e-5)
    assert pull.probe(msd_musicnn) == pytest.approx(pull.PUBLISHED["MSD_musicnn"].probe, rel=1e-4)


def test_musicnns_own_tags_hear_a_dance_beat(msd_musicnn, groove):
    pulled_path("musicnn").write_bytes(msd_musicnn)
    pull.pull("musicnn", None, print)
    tagger = load_tagger("musicnn")
    scores = tagger.predict([[tagger.features[0].impl.extract(groove)]])[0]
    assert tagger.labels[scores.argmax()].name in ("Electronic", "Dance", "House")


def test_each_network_has_fifty_distinct_tags():
    assert [len(set(names.split(","))) for names in tags.TAGS.values()] == [50, 50]


def test_a_checkpoint_is_read_by_name_shape_and_offset():
    def entry(shared_bytes, key, value):
        return bytes([shared_bytes, len(key), len(value)]) + key + value

    index = b"".join(
        [
            entry(0, b"", b"\x08\x01"),
            entry(0, b"dense/bias", b"\x08\x01\x12\x04\x12\x02\x08\x02\x35abcd"),
            entry(6, b"kernel", b"\x08\x01\x12\x08\x12\x02\x08\x03\x12\x02\x08\x02\x20\x80\x01"),
            entry(0, b"step", b"\x08\x09\x12\x00"),
            bytes(4),
        ]
    )
    weights = checkpoint.read_checkpoint(index, np.arange(40, dtype="<f4").tobytes())
    assert {name: array.tolist() for name, array in weights.items()} == {
        "dense/bias": [0, 1],
        "dense/kernel": [[32, 33], [34, 35], [36, 37]],
    }


@pytest.fixture(scope="module")
def random_layers():
    rng = np.random.default_rng(0)
    shapes = [{"kernel": (32, n, 3, 3), "bias": 32, "gamma": 32, "beta": 32} for n in (1, 32, 32, 32, 32)]
    return [{name: rng.normal(0, 0.3, s).astype("f4") for name, s in layer.items()} for layer in shapes]


def test_chois_first_layer_agrees_with_scipy(random_layers, groove):
    pulled_path("choi").write_bytes(choi.to_onnx(random_layers))
    vector, columns = (registry.feature(f"convnet:net=choi{o}").impl for o in ("", ",output=hypercolumns"))
    audio = np.resize(groove, vector.window_samples)
    image = mel.below_peak_db(mel.mel_power(audio, 12_000)).T
    kernel, bias, gamma, beta = random_layers[0].values()
    mean, variance = np.load(choi.STATISTICS)[0]
    maps = np.stack([ndimage.correlate(image, each[0], mode="constant") for each in kernel], axis=2)
    maps = (maps + bias - mean) / np.sqrt(variance + choi.EPSILON) * gamma + beta
    maps = np.where(maps > 0, maps, np.expm1(maps))
    assert_allclose(vector.extract(audio)[0, :32], maps.mean(axis=(0, 1)), atol=2e-3)
    excess = columns.extract(audio) - maps.max(axis=2).T
    assert excess.min() == pytest.approx(0, abs=1e-3)  # the first layer wins in places, and never loses
    assert excess.max() > 0.1
    assert (vector.size, columns.size) == (160, 96)
    assert len(columns.extract(audio[: 12_000 * 8])) == 8 * 12_000 // 256


@pytest.mark.parametrize("output", ["embedding", "hypercolumns"])
def test_choi_keeps_the_contract(random_layers, output):
    pulled_path("choi").write_bytes(choi.to_onnx(random_layers))
    check_plugin("feature", f"convnet:net=choi,output={output}")


def test_choi_is_pulled_from_its_file(shared, cli):
    result = cli("pull", "choi", "--from", shared / "weights/choi_weights_theano.hdf5")
    assert result.stdout.strip() == str(pulled_path("choi"))
    assert registry.feature("convnet:net=choi").impl.size == 160
