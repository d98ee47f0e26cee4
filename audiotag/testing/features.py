"""The contract of a feature."""

import numpy as np

from audiotag import registry
from audiotag.dsp import summary
from audiotag.plugin import Feature, FloatArray
from audiotag.registry import Plugin
from audiotag.testing.common import close, require, require_matrix

MIN_WINDOWS = 5
MIN_DURATION_S = 3
NOTE_S = 0.2


def check_feature(plugin: Plugin[Feature]) -> None:
    """Raise AssertionError unless the feature does all that the core relies on."""
    feature = plugin.impl
    require(isinstance(feature, Feature), plugin, "its class must derive from audiotag.plugin.Feature")
    for name in ("rate_hz", "window_samples", "hop_samples", "min_samples", "size"):
        value = getattr(feature, name)
        require(isinstance(value, int) and value > 0, plugin, f"{name} must be an int above 0, not {value!r}")

    least_samples = max(MIN_DURATION_S * feature.rate_hz, feature.min_samples)
    n_windows = max(MIN_WINDOWS, -(-least_samples // feature.hop_samples)) if feature.streams else 1
    audio = _melody(max(_span(feature, n_windows), least_samples), feature.rate_hz, seed=0)
    frames = _extract(plugin, audio, "music")
    require(len(frames), plugin, "extract(music) returned no frames")
    other = _extract(plugin, _melody(len(audio), feature.rate_hz, seed=1), "other music")
    require(not close(other, frames), plugin, "different music gives the same frames")
    again = _extract(plugin, audio, "music")
    require(close(again, frames), plugin, "the same audio gave different frames the second time")

    _extract(plugin, np.zeros_like(audio), "silence")
    _extract(plugin, np.sign(audio), "audio at full scale")
    shortest = _extract(plugin, audio[: feature.min_samples], "min_samples of audio")
    if feature.streams:
        require(len(shortest), plugin, "extract(min_samples of audio) returned no frames")
        _check_pieces(plugin, audio, frames, n_windows)
    _check_summary(plugin, frames)

    restored = registry.rebuild("feature", plugin.to_json(), feature.files())
    require(restored.key == plugin.key, plugin, "restore(files()) changes the fingerprint")
    require(close(restored.impl.extract(audio), frames), plugin, "restore(files()) changes the frames")


def _span(feature: Feature, n_windows: int) -> int:
    return (n_windows - 1) * feature.hop_samples + feature.window_samples


def _melody(n_samples: int, rate_hz: int, *, seed: int) -> FloatArray:
    """Plucked notes of random pitch and level, over faint noise."""
    rng = np.random.default_rng(seed)
    notes, within_s = np.divmod(np.arange(n_samples) / rate_hz, NOTE_S)
    pitch_hz, level = rng.uniform([150, 0.05], [1200, 0.3], (int(notes[-1]) + 1, 2))[notes.astype(int)].T
    tones = sum(np.sin(2 * np.pi * harmonic * pitch_hz * within_s) / harmonic for harmonic in (1, 2, 3))
    return np.asarray(level * tones * np.exp(-10 * within_s) + rng.normal(0, 0.003, n_samples), np.float32)


def _extract(plugin: Plugin[Feature], audio: FloatArray, what: str) -> FloatArray:
    given = audio.copy()
    frames = plugin.impl.extract(given)
    require(np.array_equal(given, audio), plugin, "extract changed its input, which other features share")
    require_matrix(frames, plugin, f"extract({what})")
    size = plugin.impl.size
    require(frames.shape[1] == size, plugin, f"size is {size}, but frames have {frames.shape[1]} values")
    return frames.copy()


def _check_pieces(plugin: Plugin[Feature], audio: FloatArray, frames: FloatArray, n_windows: int) -> None:
    feature = plugin.impl
    pieces = [
        _extract(plugin, audio[first * feature.hop_samples :][: _span(feature, count)], "a piece")
        for first, count in [(0, 1), (1, 2), (3, n_windows - 3)]
    ]
    remedy = "each window's frames must depend on that window alone, with no padding; or set streams to False"
    require(
        len(frames) == n_windows * len(pieces[0]),
        plugin,
        f"one window gives {len(pieces[0])} frames, but {n_windows} give {len(frames)}: {remedy}",
    )
    require(
        close(np.concatenate(pieces), frames), plugin, f"audio fed in pieces gives other frames: {remedy}"
    )


def _check_summary(plugin: Plugin[Feature], frames: FloatArray) -> None:
    feature = plugin.impl
    try:
        summary.parse(feature.default_summary, feature.size)
    except ValueError as error:
        require(False, plugin, f"default_summary {feature.default_summary!r} does not suit it: {error}")
    size = (feature.size + 1) // 2
    reduced = feature.reduce(frames, size)
    require_matrix(reduced, plugin, "reduce")
    require(
        reduced.shape == (len(frames), size),
        plugin,
        f"reduce(frames, {size}) must have shape {(len(frames), size)}, not {reduced.shape}",
    )
