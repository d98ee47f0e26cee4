"""What to train: features, summary and models, with the defaults filled in and the combination checked."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass

from audiotag import registry
from audiotag.errors import UsageError
from audiotag.learning.vectors import Segment, Vectorizer
from audiotag.options import listed
from audiotag.plugin import Classifier
from audiotag.registry import Plugin

DEFAULT_FEATURES = ("convnet",)
DEFAULT_CLASSIFIER = "logistic"
DEFAULT_SEGMENT_S = 3.0
"""For a network's mean under the default classifier: each of its frames is a row of its own."""
CLASSIFIER_AFTER_ENCODER = "svm:kernel=linear"


@dataclass(frozen=True)
class Recipe:
    """An unfitted chain."""

    vectorizer: Vectorizer
    classifier: Plugin[Classifier]

    @classmethod
    def parse(
        cls,
        features: Sequence[str] = (),
        models: Sequence[str] = (),
        summary: str | Sequence[str] | None = None,
        segment: Segment = None,
    ) -> Recipe:
        """Each feature and model is `name` or `name:key=value,...`; one may be given without a list."""
        built = [registry.feature(text) for text in listed(features) or DEFAULT_FEATURES]
        if len({feature.key for feature in built}) < len(built):
            raise UsageError("the same feature is given twice")
        chain = [registry.model(text) for text in listed(models) or [DEFAULT_CLASSIFIER]]
        if chain[-1].spec.role == "encoder":
            chain.append(registry.model(CLASSIFIER_AFTER_ENCODER))
        *encoders, classifier = chain
        for model in chain:
            if model.spec.role == "retriever":
                raise UsageError(f"{model.name} finds originals for `match`; it cannot learn labels")
            if model.spec.role == "classifier" and model is not classifier:
                raise UsageError(f"{model.name} is a classifier, so it must be the last --model")
        networks = all(feature.impl.sampled and feature.impl.default_summary == "m" for feature in built)
        if networks and classifier.name == DEFAULT_CLASSIFIER and not (encoders or summary):
            segment = DEFAULT_SEGMENT_S if segment is None else segment
        return cls(Vectorizer.build(built, summary, segment, encoders), classifier)

    def __str__(self) -> str:
        """As options of `train`."""
        vectorizer = self.vectorizer
        options = [("--feature", feature) for feature in map(str, vectorizer.features)]
        options += [("--summary", summary) for summary in vectorizer.summaries]
        if not vectorizer.encoders:
            options.append(("--segment", f"{vectorizer.segment_s:g}" if vectorizer.segment_s else "track"))
        options += [("--model", str(model)) for model in (*vectorizer.encoders, self.classifier)]
        return shlex.join(word for option in options for word in option)
