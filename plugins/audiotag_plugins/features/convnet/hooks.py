"""Registers the `convnet` feature, the default tagger and the networks that can be pulled."""

from pathlib import Path

from audiotag.plugin import DownloadSpec, FeatureSpec, TaggerSpec, hookimpl

DOWNLOADS = {
    "musicnn": "MSD_musicnn by Pons and Serra: last.fm genres and moods (ISC licence, 9 MB)",
    "MSD_musicnn": "The same as musicnn",
    "MSD_vgg": "musicnn's other architecture, with the same tags (ISC licence, 7 MB)",
    "MTT_musicnn": "musicnn for MagnaTagATune's instruments and voices (ISC licence, 9 MB)",
    "MTT_vgg": "musicnn's other architecture, with MagnaTagATune's tags (ISC licence, 7 MB)",
    "choi": "The convnet of Choi and others, used by the topic-model paper (MIT licence, 1 MB)",
    "yamnet": "Google's YAMNet, which learnt all kinds of sound from AudioSet (Apache licence 2.0, 4 MB)",
}


@hookimpl
def audiotag_features() -> list[FeatureSpec]:
    return [
        FeatureSpec(
            name="convnet",
            target=f"{__package__}.feature:Convnet",
            description="What a neural network hears: the built-in one, musicnn, YAMNet, Choi's or your own",
        )
    ]


@hookimpl
def audiotag_downloads() -> list[DownloadSpec]:
    return [
        DownloadSpec(name=name, target=f"{__package__}.pull:pull", description=description)
        for name, description in DOWNLOADS.items()
    ]


@hookimpl
def audiotag_taggers() -> list[TaggerSpec]:
    return [TaggerSpec(name="default", path=Path(__file__).with_name("default.tagger"))]
