"""The contract of a retriever."""

from collections.abc import Sequence

import numpy as np

from audiotag import registry
from audiotag.plugin import FloatArray
from audiotag.registry import Plugin
from audiotag.retrieval import Arrays, Candidate, Retriever, Shard
from audiotag.testing.common import require

N_ORIGINALS = 6
TRACK_S = 4.0
VECTOR_SIZE = 12


def check_retriever(plugin: Plugin[Retriever]) -> None:
    """Raise AssertionError unless the retriever finds exact copies in the way that the core relies on."""
    retriever = plugin.impl
    require(isinstance(retriever, Retriever), plugin, "its class must derive from audiotag.plugin.Retriever")
    descriptions, queries = _originals(plugin)
    require(all(0 < retriever.load(one) <= 1 for one in descriptions), plugin, "load must lie in (0, 1]")
    half = N_ORIGINALS // 2
    packed = [_pack(plugin, descriptions[:half]), _pack(plugin, descriptions[half:])]

    def search(shards: Sequence[Arrays], original: int, *, wanted: bool = True) -> list[Candidate]:
        masks = np.split((np.arange(N_ORIGINALS) != original) | wanted, len(shards))
        found = retriever.search(list(map(Shard, shards, masks, strict=True)), queries[original], 2)
        places = [one.shard * half + one.position for one in found]
        scores = [one.score for one in found]
        require(len(set(places)) == len(places), plugin, "search returned an original twice")
        require(
            np.isfinite(scores).all() and scores == sorted(scores)[::-1], plugin, "the best must come first"
        )
        require(all(one.confident for one in found[2:]), plugin, "only confident candidates may exceed `top`")
        if wanted:
            require(places[:1] == [original], plugin, "an exact copy must rank first")
            require(
                found[0].confident == retriever.decides, plugin, "a copy is confident exactly if it `decides`"
            )
        else:
            require(original not in places, plugin, "search returned an original that is not wanted")
        return found

    require(search(packed, 1) == search(packed, 1), plugin, "the same search gave two results")
    search(packed, N_ORIGINALS - 1)
    search(packed, 1, wanted=False)
    merged = _pack(plugin, [retriever.unpack(arrays, at) for arrays in packed for at in range(half)])
    search([merged], N_ORIGINALS - 1)
    nothing = retriever.search([Shard(merged, np.zeros(N_ORIGINALS, bool))], queries[0], 2)
    require(nothing == [], plugin, "with no original wanted, search must return an empty list")
    silence = retriever.search([Shard(merged, np.ones(N_ORIGINALS, bool))], np.zeros_like(queries[0]), 2)
    quiet = all(np.isfinite(one.score) and not one.confident for one in silence)
    require(quiet, plugin, "a query of zeros must get finite scores and no confident match")


def _pack(plugin: Plugin[Retriever], descriptions: Sequence[FloatArray]) -> Arrays:
    """As the core would read them back: contiguous and read-only."""
    arrays = {name: np.array(array) for name, array in plugin.impl.pack(descriptions).items()}
    for name, array in arrays.items():
        storable = name.isidentifier() and array.dtype.kind in "biufc"
        require(storable, plugin, f"pack must give numeric arrays named by identifiers, unlike {name!r}")
        array.flags.writeable = False
    return arrays


def _originals(plugin: Plugin[Retriever]) -> tuple[list[FloatArray], list[FloatArray]]:
    """The description of each original, and the query that is a copy of it."""
    retriever = plugin.impl
    if retriever.describes_by == "vector":
        require(retriever.query_rate_hz is None, plugin, "only a retriever of frames may ask for audio")
        vectors = list(np.random.default_rng(0).normal(size=(N_ORIGINALS, VECTOR_SIZE)).astype(np.float32))
        return vectors, vectors
    require(len(retriever.default_features) == 1, plugin, "a retriever of frames names exactly one feature")
    feature = registry.feature(retriever.default_features[0]).impl
    frames = [feature.extract(_tune(seed, feature.rate_hz)) for seed in range(N_ORIGINALS)]
    rate_hz = retriever.query_rate_hz
    return frames, [_tune(seed, rate_hz) for seed in range(N_ORIGINALS)] if rate_hz else frames


def _tune(seed: int, rate_hz: int) -> FloatArray:
    """Plucked notes at random times and pitches; the same at any rate."""
    rng = np.random.default_rng(seed)
    since_s = np.arange(round(TRACK_S * rate_hz)) / rate_hz - rng.uniform(0, TRACK_S, (80, 1))
    notes = np.sin(2 * np.pi * 150 * 2 ** rng.uniform(0, 4.5, (80, 1)) * since_s) * np.exp(
        -9 * np.abs(since_s)
    )
    return np.asarray(0.1 * (notes * (since_s > 0)).sum(axis=0), np.float32)
