"""From examples to the exported file. These need torch, which only training/ uses."""

from pathlib import Path

import numpy as np
import pytest

from audiotag_plugins.features.convnet import mel, musicnn
from audiotag_plugins.features.convnet.runtime import Network

torch = pytest.importorskip("torch")

from training import damage, distil, examples, export, fill, lessons, pool, teachers  # noqa: E402
from training.corpus import Clip  # noqa: E402

CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def sounds(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("work"), np.random.default_rng(0)
    tracks = (rng.normal(0, 1000, (60, 80_000)) * rng.random((60, 80)).repeat(1000, 1)).astype(np.int16)
    clips = [(Clip(Path(), f"set/{n}", f"artist {n}"), track) for n, track in enumerate(tracks)]
    pool.write_pool(fill.sounds(clips, clips[:2], 6), folder)
    return pool.Pool.open(folder)


def judge(batch):
    return batch.judged.flatten(1)[:, : lessons.OUTPUTS - 1]


@pytest.mark.filterwarnings("ignore")
def test_training_resumes_exactly_and_the_export_agrees_with_it(sounds, tmp_path, monkeypatch):
    monkeypatch.setattr(distil, "SAMPLE", 16)
    straight, resumed = tmp_path / "straight.pt", tmp_path / "resumed.pt"
    for checkpoint, steps in ((straight, 2), (resumed, 1), (resumed, 2)):
        distil.distil(sounds, judge, checkpoint, steps, 8)
    patch = np.random.default_rng(0).uniform(0, 4, (1, mel.PATCH_FRAMES, mel.BANDS)).astype("f4")
    first, second = (
        export.Shipped(file).eval()(torch.from_numpy(patch))[0].detach() for file in (straight, resumed)
    )
    assert torch.equal(first, second)
    exported = Network(export.export(straight)).run(patch[0], "embedding")
    assert np.abs(exported - first.numpy()).max() < 0.03 * first.abs().max()


def test_training_hears_the_same_spectrogram_as_tagging():
    samples = np.random.default_rng(0).normal(0, 1000, examples.EXCERPT_SAMPLES).astype(np.int16)
    only = pool.Pool(samples, np.array([(0, len(samples), pool.VALIDATION, 1)], pool.TRACK))
    heard = examples.Examples(only, CPU).validation(1).heard[0].numpy()
    gain_db = 10 * np.log10(heard / mel.mel_power(samples.astype("f4"))[: mel.PATCH_FRAMES])
    assert np.ptp(gain_db) < 0.1


def test_held_out_artists_are_never_trained_on(sounds):
    batch = examples.Examples(sounds, CPU).training(256, np.random.default_rng(0))
    roles = sounds.tracks["role"][batch.tracks]
    assert pool.VALIDATION in sounds.tracks["role"] and set(roles) == {pool.MUSIC, pool.NOT_MUSIC}
    assert (batch.music.numpy() == (roles == pool.MUSIC)).all()


def test_the_simulated_codec_damages_but_keeps_the_sound():
    torch.manual_seed(0)
    clean = torch.randn(32, 16_000)
    noise = damage.through_codec(clean, np.random.default_rng(0)) - clean
    snr_db = -20 * noise.std(1).log10()
    assert snr_db.min() > 1 and snr_db.max() < 30


@pytest.mark.parametrize("architecture", ["musicnn", "vgg"])
def test_the_fast_teachers_agree_with_their_onnx_form(architecture):
    rng = np.random.default_rng(0)
    if architecture == "vgg":
        kernels = {f"{n}CNN": (3, 3, 128 if n > 1 else 1, 128) for n in range(1, 6)} | {"dense": (256, 50)}
        norms = [1, *[128] * 5]
    else:
        front = [(7, 38, 1, 204), (7, 67, 1, 204), *((frames, 1, 1, 51) for frames in (128, 64, 32))]
        shapes = [*front, (7, 561, 1, 64), (7, 64, 1, 64), (7, 64, 1, 64)]
        kernels = {musicnn.numbered("conv2d", n): shape for n, shape in enumerate(shapes)}
        kernels |= {"dense": (1506, 200), "dense_1": (200, 50)}
        norms = [1, *(shape[3] for shape in shapes), 1506, 200]
    weights = {}
    for name, shape in kernels.items():
        weights[f"{name}/kernel"] = rng.normal(0, np.prod(shape[:-1]) ** -0.5, shape)
        weights[f"{name}/bias"] = rng.normal(0, 0.3, shape[-1])
    for number, size in enumerate(norms):
        parts = {"gamma": (-1, 1), "beta": (-1, 1), "moving_mean": (0, 1), "moving_variance": (0.3, 1)}
        for part, bounds in parts.items():
            weights[f"{musicnn.numbered('batch_normalization', number)}/{part}"] = rng.uniform(*bounds, size)
    weights = {name: array.astype("f4") for name, array in weights.items()}
    patch = rng.uniform(0, 4, (mel.PATCH_FRAMES, mel.BANDS)).astype("f4")
    expected = Network(musicnn.to_onnx(weights)).run(patch, "embedding")
    actual = teachers.Teacher(weights)(torch.from_numpy(patch[None]))[0, musicnn.TAG_COUNT :]
    np.testing.assert_allclose(actual, expected, atol=0.02 * np.abs(expected).max())  # bfloat16
