"""Lends a new tagger the built-in one's silence on speech, noise and test tones."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from audiotag.errors import AudiotagError, log
from audiotag.learning.calibration import NEVER
from audiotag.learning.fitting import accept
from audiotag.learning.tagger import Head, Tagger, load_tagger
from audiotag.learning.vectors import TrackFrames
from audiotag.plugin import FloatArray

MAX_VETOED_SHARE = 0.1
"""A veto that silences more of one label's training tracks hits the very sound that the user wants named."""


def inherited_vetoes(head: Head, tracks: Sequence[TrackFrames], targets: FloatArray) -> list[Head]:
    """The veto heads that need no feature beyond `head`'s. `tracks` and `targets` are what it learnt from."""
    features = head.vectorizer.features
    if not any(feature.impl.sampled for feature in features):
        return []
    try:
        built_in = load_tagger()
    except AudiotagError as error:
        log.warning("This tagger will not keep silent on speech and noise: %s", error)
        return []
    inherited = []
    labelled = (targets[:, : len(head.labels)] > 0).astype(np.float32)
    allowed = np.maximum(MAX_VETOED_SHARE * labelled.sum(axis=0), 1)
    for veto in built_in.heads:
        shared = {feature.key for feature in veto.vectorizer.features} <= {
            feature.key for feature in features
        }
        if not shared or any(label.kind != "veto" for label in veto.labels):
            continue
        fired = accept(veto.probabilities(*Tagger("", [head]).rows(veto, tracks)), veto.labels)
        wanted_sound = (fired.T @ labelled > allowed).any(axis=1)
        labels = [
            replace(v, threshold=NEVER) if off else v
            for v, off in zip(veto.labels, wanted_sound, strict=True)
        ]
        inherited.append(replace(veto, labels=labels))
    return inherited
