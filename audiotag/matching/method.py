"""The features and models that a search uses, checked and with defaults filled in."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from audiotag import registry
from audiotag.errors import UsageError
from audiotag.learning.vectors import Vectorizer
from audiotag.options import listed
from audiotag.plugin import Feature
from audiotag.registry import Plugin
from audiotag.retrieval import Retriever

DEFAULT_RETRIEVER = "align"
DEFAULT_VECTOR_RETRIEVER = "cosine"


@dataclass(frozen=True)
class Method:
    features: Sequence[Plugin[Feature]]
    vectorizer: Vectorizer | None
    """None if the retriever takes frames."""
    retriever: Plugin[Retriever]

    @classmethod
    def build(
        cls,
        features: Sequence[str] = (),
        models: Sequence[str] = (),
        summary: str | Sequence[str] | None = None,
    ) -> Self:
        """Without a retriever, other features, a summary or an encoder ask for vectors."""
        chosen = [registry.feature(text) for text in listed(features)]
        encoders = [registry.model(text) for text in listed(models)]
        if encoders and encoders[-1].spec.role == "retriever":
            retriever = encoders.pop()
        else:
            retriever = registry.model(DEFAULT_RETRIEVER)
            if encoders or summary or not _are_own(chosen, retriever):
                retriever = registry.model(DEFAULT_VECTOR_RETRIEVER)
        for model in encoders:
            if model.spec.role != "encoder":
                raise UsageError(
                    f"{model.name} is a {model.spec.role}; matching takes encoders, then one retriever"
                )
        takes_frames = retriever.impl.describes_by == "frames"
        if takes_frames and (encoders or summary or not _are_own(chosen, retriever)):
            raise UsageError(
                f"{retriever.name} works on {retriever.impl.default_features[0]} alone: drop --feature, "
                f"--summary and any encoder, or use --model {DEFAULT_VECTOR_RETRIEVER}"
            )
        chosen = chosen or [registry.feature(text) for text in retriever.impl.default_features]
        return cls(
            chosen, None if takes_frames else Vectorizer.build(chosen, summary, "track", encoders), retriever
        )

    def to_json(self) -> dict[str, Any]:
        """All that decides what an index holds."""
        return {
            "features": [[feature.name, feature.key] for feature in self.features],
            "summaries": list(self.vectorizer.summaries) if self.vectorizer else [],
            "encoders": [encoder.to_json() for encoder in self.vectorizer.encoders]
            if self.vectorizer
            else [],
            "retriever": [self.retriever.name, self.retriever.impl.layout],
        }


def _are_own(features: Sequence[Plugin[Feature]], retriever: Plugin[Retriever]) -> bool:
    return [str(feature) for feature in features] in ([], list(retriever.impl.default_features))
