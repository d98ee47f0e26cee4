"""From examples to the exported file. These need torch, which only training/ uses."""

from pathlib import Path

import numpy as np
import pytest
from scipy import special

from audiotag_plugins.features.convnet import mel, musicnn
from audiotag_plugins.features.convnet.runtime import Network

torch = pytest.importorskip("torch")
pytest.importorskip("soxr")

from training import audio, corpus, distil, examples, export, fitting, label, labelled, teachers, vocabulary  # noqa: E402


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("work"), np.random.default_rng(0)
    shard = label.blank_shard()[:16]
    shard["clean"], shard["music"] = rng.integers(100, 255, shard["clean"].shape), True
    shard["coded"] = shard["clean"]
    shard["coded"][::2] += 1
    for name in teachers.TEACHERS:
        shard[name][1:] = rng.normal(size=shard[name][1:].shape)
    for number in range(2):
        audio.save(folder / f"shards/{number}.npy", shard)
    return folder


@pytest.fixture(autouse=True)
def small(monkeypatch):
    for name, value in {"BATCH": 4, "PAIRS": 2, "SHARD_EXAMPLES": 16, "CHECKPOINT_STEPS": 1}.items():
        monkeypatch.setattr(distil, name, value)


@pytest.mark.filterwarnings("ignore")
def test_training_resumes_exactly_and_the_export_agrees_with_it(work, tmp_path):
    straight, resumed = tmp_path / "straight.pt", tmp_path / "resumed.pt"
    for checkpoint, steps in ((straight, 2), (resumed, 1), (resumed, 2)):
        distil.distil(work, checkpoint, steps)
    patch = np.random.default_rng(0).uniform(0, 4, (1, mel.PATCH_FRAMES, mel.BANDS)).astype("f4")
    first, second = (
        export.Shipped(file).eval()(torch.from_numpy(patch))[0].detach() for file in (straight, resumed)
    )
    assert torch.equal(first, second)
    exported = Network(export.export(straight, work)).run(patch[0], "embedding")
    assert np.abs(exported - first.numpy()).max() < 0.03 * first.abs().max()


def test_the_student_hears_the_patch_that_the_teachers_judged():
    rng = np.random.default_rng(0)
    track = (rng.normal(0, 1000, 80_000) * rng.random(80).repeat(1000)).astype(np.int16)
    judged, _, clean, _ = examples.make_example(track, track, rng, altered=False)
    gain_db = 10 * np.log10(distil.spectra(clean[None])[0].numpy() / (10**judged - 1))
    assert np.ptp(gain_db) < 1.1 * examples.STEP_DB


@pytest.mark.parametrize("seed", range(8))
def test_yamnet_hears_the_same_moments_however_the_music_is_altered(seed):
    rng = np.random.default_rng(seed)
    track = (rng.normal(0, 1000, 160_000) * rng.random(40).repeat(4000)).astype(np.int16)
    example = examples.make_example(track, np.zeros_like(track), rng, altered=True)
    ours = np.sqrt(10**example.patch - 1)[:, 20:70].mean(axis=1)
    theirs = examples.stretch(example.spectrum[:, 24:96].mean(axis=1), mel.PATCH_FRAMES)
    assert example.spectrum.shape == (mel.YAMNET_PATCH_FRAMES, mel.BINS)
    assert np.corrcoef(ours, theirs)[0, 1] > 0.85


def test_a_batch_repeats_its_first_examples_through_a_codec(work, monkeypatch):
    monkeypatch.setattr(distil, "BATCH", 12)
    drawn, heard = distil.draw_batch(distil.open_shards(work), np.random.default_rng(0))
    assert np.array_equal(heard[:2], drawn["clean"][:2])
    assert np.array_equal(heard[2:], drawn["coded"][2:])
    assert np.array_equal(heard[-2:], heard[:2] + 1)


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


def test_a_head_avoids_the_evidence_that_lossy_coding_moves():
    rng = np.random.default_rng(0)
    truth = rng.random((400, 1)) < 0.5
    rows = truth + rng.normal(0, 0.7, (400, 2))
    items = [labelled.Labelled(corpus.Clip(Path(), "set/a", str(row))) for row in range(400)]
    (column,) = fitting.fit_columns(fitting.Heard(items, rows, shifts=np.array([[3.0, 0]])), truth, 1)
    assert column.weights[1] > 20 * abs(column.weights[0])


def test_a_genre_leans_on_the_teachers_tags_of_its_name():
    rng = np.random.default_rng(0)
    truth = rng.random(300) < 0.5
    rows = truth[:, None] + rng.normal(size=(300, export.NOT_MUSIC))
    items = [labelled.Labelled(corpus.Clip(Path(), "set/a", str(row))) for row in range(300)]
    silent = fitting.Fitted(np.zeros(rows.shape[1]), 0, np.full(300, 0.5), truth)
    column = fitting.with_namesakes(silent, "Rock", fitting.Heard(items, rows, 0 * rows), truth, np.ones(300))
    used = np.array(vocabulary.TEACHER_OUTPUTS)[column.weights[export.GUESSED_TAGS] != 0]
    assert used.tolist() == ["MSD:rock", "MTT:rock", "AudioSet:rock"]
    assert np.abs(column.scores - special.expit(rows @ column.weights + column.bias)).mean() < 0.03
    assert ((column.scores > 0.5) == truth).mean() > 0.75


def test_a_few_noisy_tracks_among_the_music_do_not_blunt_the_veto():
    rows = np.full((2000, export.NOT_MUSIC + 1), special.logit(0.01))
    assert fitting.fit_veto(fitting.Heard([], rows, rows)).threshold == pytest.approx(0.01, rel=0.01)
    rows[:4] = special.logit(0.9)
    assert fitting.fit_veto(fitting.Heard([], rows, rows)).threshold < 0.05
