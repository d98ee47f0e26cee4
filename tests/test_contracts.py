"""Every installed feature and model passes the contract kit, and the kit catches plugins that should not.

Datasets need data, so each is checked in the tests that build its layout.
"""

from dataclasses import dataclass

import numpy as np
import pytest

from audiotag import registry
from audiotag.plugin import Encoder, Feature, FeatureSpec, ModelSpec
from audiotag.testing import check_plugin

INSTALLED = [(kind, name) for kind in ("feature", "model") for name in registry.installed().specs(kind)]
VARIANTS = [
    ("feature", "mfcc:form=htk"),
    ("feature", "lm:rate=32000,bands=16"),
    ("model", "svm:kernel=linear"),
    ("model", "gaussian-lda:batch=500,frames=50"),
]


@pytest.mark.parametrize(("kind", "text"), INSTALLED + VARIANTS)
def test_plugin_keeps_its_contract(kind, text):
    check_plugin(kind, text)


def test_no_plugin_is_broken_or_shadowed():
    assert registry.installed().problems == []


@dataclass
class FaultyFeature(Feature):
    fault: str = ""
    rate_hz, window_samples, size = 8000, 400, 2

    def extract(self, audio):
        if self.fault == "mutates":
            audio *= 0.5
        windows = np.pad(audio, (0, 400 * (self.fault == "pads"))).reshape(-1, 400)
        frames = np.column_stack([windows.std(axis=1), windows.max(axis=1)])
        faults = {
            "normalises": lambda: frames / (frames.max() + 1),
            "float64": lambda: frames.astype(np.float64),
            "size": lambda: frames[:, :1],
            "silence": lambda: np.where(frames == 0, np.nan, frames),
            "constant": lambda: np.ones_like(frames),
            "random": lambda: np.random.default_rng().permutation(frames),
        }
        return faults.get(self.fault, lambda: frames)()


@dataclass
class FaultyEncoder(Encoder):
    fault: str = ""

    def fit(self, tracks, rng):
        self.hidden = np.float32(2 if self.fault == "hides" else 1)
        gains = (np.random.default_rng() if self.fault == "unseeded" else rng).uniform(
            1, 2, tracks[0].shape[1]
        )
        return {"gains": gains.astype(np.float32), "note": object() if self.fault == "object" else "fine"}

    def encode(self, state, tracks):
        vectors = (
            np.array([track.mean(axis=0) for track in tracks]) * state["gains"] * getattr(self, "hidden", 1)
        )
        if self.fault == "constant":
            return np.ones_like(vectors)
        return vectors - vectors.mean(axis=0) if self.fault == "centres" else vectors


@pytest.fixture
def faulty(monkeypatch):
    specs = {
        "feature": FeatureSpec(name="faulty", target="FaultyFeature", description="Faulty"),
        "model": ModelSpec(name="faulty", role="encoder", target="FaultyEncoder", description="Faulty"),
    }
    entries = [registry.Registered(kind, spec, "tests") for kind, spec in specs.items()]
    monkeypatch.setattr(registry, "installed", lambda: registry.Registry(entries))
    monkeypatch.setattr(registry, "load_target", lambda spec: globals()[spec.target])


@pytest.mark.parametrize(
    ("kind", "fault", "complaint"),
    [
        ("feature", "mutates", "changed its input"),
        ("feature", "pads", "one window gives 2 frames"),
        ("feature", "normalises", "fed in pieces"),
        ("feature", "float64", "float32"),
        ("feature", "size", "size is 2"),
        ("feature", "silence", r"extract\(silence\) returned NaN"),
        ("feature", "constant", "different music gives the same"),
        ("feature", "random", "the second time"),
        ("model", "centres", "depends on the other tracks"),
        ("model", "hides", "a saved state gives other vectors"),
        ("model", "object", "only numeric arrays and JSON"),
        ("model", "unseeded", "the same seed"),
        ("model", "constant", "closer vectors"),
    ],
)
def test_the_kit_names_each_fault(faulty, kind, fault, complaint):
    check_plugin(kind, "faulty")
    with pytest.raises(AssertionError, match=complaint):
        check_plugin(kind, f"faulty:fault={fault}")
