"""The contract of an encoder."""

import numpy as np

from audiotag import registry
from audiotag.plugin import Encoder, FloatArray
from audiotag.registry import Plugin
from audiotag.testing.common import close, require, require_matrix, saved_and_loaded

N_TRACKS = 24
FRAME_SIZE = 6


def check_encoder(plugin: Plugin[Encoder]) -> None:
    """Raise AssertionError unless the encoder does all that the core relies on.

    It is fitted on about 2,900 frames with no negative values, which suit models of counts too.
    """
    encoder = plugin.impl
    require(isinstance(encoder, Encoder), plugin, "its class must derive from audiotag.plugin.Encoder")
    tracks, unseen = _tracks(seed=0), _tracks(seed=1)
    state = encoder.fit(tracks, np.random.default_rng(0))
    vectors = encoder.encode(state, unseen)
    untouched = all(map(np.array_equal, tracks + unseen, _tracks(seed=0) + _tracks(seed=1), strict=True))
    require(untouched, plugin, "fit or encode changed the frames that it was given")
    require_matrix(vectors, plugin, "encode")
    require(len(vectors) == N_TRACKS, plugin, f"encode gave {len(vectors)} vectors for {N_TRACKS} tracks")

    alone = np.concatenate([encoder.encode(state, [track]) for track in unseen])
    require(close(alone, vectors), plugin, "a track's vector depends on the other tracks in the call")

    fresh = registry.rebuild("model", plugin.to_json()).impl
    reloaded = fresh.encode(saved_and_loaded(state, plugin), unseen)
    require(
        close(reloaded, vectors), plugin, "a saved state gives other vectors; keep all that fit learns in it"
    )
    refitted = fresh.encode(fresh.fit(tracks, np.random.default_rng(0)), unseen)
    require(close(refitted, vectors), plugin, "the same seed gives another fit; draw only from `rng`")

    awkward = [unseen[0][:1], np.zeros_like(unseen[0]), unseen[0] * 1000]
    require_matrix(encoder.encode(state, awkward), plugin, "encode(one frame, zeros, outliers)")

    distances = np.linalg.norm(vectors[:, None] - vectors, axis=2)
    groups = np.arange(N_TRACKS) % 2
    alike = (groups[:, None] == groups) & ~np.eye(N_TRACKS, dtype=bool)
    require(
        distances[alike].mean() < distances[groups[:, None] != groups].mean(),
        plugin,
        "tracks of one kind must get closer vectors than tracks of two plainly different kinds",
    )


def _tracks(*, seed: int) -> list[FloatArray]:
    """Tracks of unequal lengths. Even ones are strong in the first columns, and odd ones in the last."""
    rng = np.random.default_rng(seed)
    profile = np.geomspace(20, 1, FRAME_SIZE)
    return [
        rng.gamma(profile[::-1] if index % 2 else profile, size=(110 + index, FRAME_SIZE)).astype(np.float32)
        for index in range(N_TRACKS)
    ]
