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
        FeatureSpec(
            name="gfcc",
            target="audiotag_plugins.features.gfcc:Gfcc",
            description="Timbre: gammatone cepstral coefficients 1 to 13",
        ),
        FeatureSpec(
            name="scale",
            target="audiotag_plugins.features.scale:Scale",
            description="Rhythm at any tempo: the scale transform of the onsets' autocorrelation",
        ),
    ]
