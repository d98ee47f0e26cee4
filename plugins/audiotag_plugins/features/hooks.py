"""Registers the features of the two papers."""

from audiotag.plugin import FeatureSpec, hookimpl


@hookimpl
def audiotag_features() -> list[FeatureSpec]:
    return [
        FeatureSpec(
            name="lm",
            target="audiotag_plugins.features.lm:Lm",
            description="Log-scaled mel spectrum (Bergstra, Mandel and Eck)",
        ),
        FeatureSpec(
            name="mfcc",
            target="audiotag_plugins.features.mfcc:Mfcc",
            description="Mel cepstrum: the DCT of lm, or HTK's form",
        ),
    ]
