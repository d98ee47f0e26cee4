"""Cosine similarity of track vectors (Johnson-Roberson and Sudderth, section 3.3)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from audiotag.plugin import Arrays, Candidate, FloatArray, Retriever, Shard


@dataclass(frozen=True)
class Cosine(Retriever):
    standardize: bool = False
    """First give each dimension mean 0 and variance 1 over the originals. The paper does not."""

    @property
    def default_features(self) -> Sequence[str]:
        return ("convnet",)

    def pack(self, descriptions: Sequence[FloatArray]) -> Arrays:
        return {"vectors": np.stack(list(descriptions)).astype(np.float32)}

    def unpack(self, arrays: Arrays, position: int) -> FloatArray:
        return np.array(arrays["vectors"][position])

    def search(
        self, shards: Sequence[Shard], query: FloatArray, top: int, threads: int = 1
    ) -> list[Candidate]:
        places = np.concatenate(
            [np.insert(np.argwhere(shard.wanted), 0, number, axis=1) for number, shard in enumerate(shards)]
        )
        if not len(places):
            return []
        vectors = np.concatenate([shard.arrays["vectors"][shard.wanted] for shard in shards])
        if self.standardize:
            mean, spread = vectors.mean(axis=0), vectors.std(axis=0)
            spread[spread == 0] = 1
            vectors, query = (vectors - mean) / spread, (query - mean) / spread
        lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors)) * np.linalg.norm(query)
        scores = vectors @ query / np.maximum(lengths, 1e-30)
        best = np.argsort(-scores, kind="stable")[:top]
        return [Candidate(int(places[i, 0]), int(places[i, 1]), float(scores[i])) for i in best]
