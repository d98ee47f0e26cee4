import librosa
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from audiotag import registry
from audiotag.errors import AudiotagError, FileError, UsageError
from audiotag.testing import check_plugin
from audiotag_plugins.features.convnet.weights import read_network


def test_the_builtin_network_is_under_five_megabytes():
    assert len(read_network("builtin")) < 5e6


@settings(max_examples=8)
@given(gain_db=st.floats(-50, 6))
def test_level_does_not_change_the_frames(groove, gain_db):
    feature = registry.feature("convnet").impl
    frames = feature.extract(groove)
    changes = np.abs(feature.extract(groove * np.float32(10 ** (gain_db / 20))) - frames)
    assert changes.mean() < 0.005
    assert changes.max() < 0.15  # where a value in an 8-bit layer is rounded the other way
    assert np.abs(feature.extract(groove[::-1]) - frames).max() > 0.5


def test_an_own_network_gets_musicnns_input(groove, write_network):
    feature = registry.feature(f"convnet:net={write_network()}").impl
    power = librosa.feature.melspectrogram(
        y=groove[: feature.window_samples], sr=16_000, n_fft=512, hop_length=256, n_mels=96, center=False
    )
    assert power.shape == (96, 64)
    assert_allclose(feature.extract(groove)[0], np.log10(1 + 10_000 * power).mean(axis=1), atol=1e-4)


def test_an_own_network_keeps_the_contract(write_network):
    check_plugin("feature", f"convnet:net={write_network()},output=peak")


def test_output_chooses_among_the_networks_outputs(groove, write_network):
    path = write_network()
    mean, peak = (
        registry.feature(f"convnet:net={path}{o}").impl.extract(groove) for o in ("", ",output=peak")
    )
    assert (peak > mean).all()
    with pytest.raises(UsageError, match="only embedding, peak"):
        registry.feature(f"convnet:net={path},output=tags").impl.extract(groove)


def test_a_restored_network_outlives_its_file(groove, write_network):
    path = write_network()
    plugin = registry.feature(f"convnet:net={path}")
    frames, files = plugin.impl.extract(groove), plugin.impl.files()
    path.unlink()
    assert_allclose(registry.rebuild("feature", plugin.to_json(), files).impl.extract(groove), frames)


def test_other_weights_under_the_same_name_get_another_cache_key(write_network):
    before = registry.feature(f"convnet:net={write_network()}").key
    assert registry.feature(f"convnet:net={write_network((32, 96))}").key != before


def test_a_network_with_another_input_is_refused(write_network):
    with pytest.raises(FileError, match=r"own\.onnx.*must take.*96"):
        _ = registry.feature(f"convnet:net={write_network((64, 128))}").impl.size


def test_a_damaged_network_is_refused(write_network):
    path = write_network()
    path.write_bytes(path.read_bytes()[:40])
    with pytest.raises(FileError, match="not a usable network"):
        _ = registry.feature(f"convnet:net={path}").impl.size


@pytest.mark.parametrize(
    ("net", "message"),
    [
        ("choi", "audiotag pull choi"),
        ("absent.onnx", "absent.onnx: no such file"),
        ("musicn", "one of builtin"),
    ],
)
def test_a_missing_network_gets_a_remedy(net, message):
    with pytest.raises(AudiotagError, match=message):
        _ = registry.feature(f"convnet:net={net}").key
