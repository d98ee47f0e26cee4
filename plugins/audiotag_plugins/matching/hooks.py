"""Registers sample matching: a feature, two retrievers and two datasets."""

from audiotag.plugin import DatasetSpec, FeatureSpec, ModelSpec, hookimpl

PACKAGE = "audiotag_plugins.matching"


@hookimpl
def audiotag_features() -> list[FeatureSpec]:
    return [
        FeatureSpec(
            name="peaks",
            target=f"{PACKAGE}.peaks:PeaksFeature",
            description="Spectral peaks as time, pitch and rank, for align",
        )
    ]


@hookimpl
def audiotag_models() -> list[ModelSpec]:
    return [
        ModelSpec(
            name="align",
            role="retriever",
            target=f"{PACKAGE}.align:Align",
            description="Finds and places samples, even repitched, stretched or mixed over",
        ),
        ModelSpec(
            name="cosine",
            role="retriever",
            target=f"{PACKAGE}.cosine:Cosine",
            description="Ranks whole tracks by how alike they sound",
        ),
    ]


@hookimpl
def audiotag_datasets() -> list[DatasetSpec]:
    return [
        DatasetSpec(
            name="sample100",
            target=f"{PACKAGE}.datasets:Sample100",
            description="Hip-hop tracks and the records they sample; you supply the audio",
            credit="Van Balen, Serrà and Haro; labels at https://github.com/jvbalen/sample_100",
        ),
        DatasetSpec(
            name="samples",
            target=f"{PACKAGE}.datasets:Samples",
            description="Your own queries and originals, paired by a truth.csv",
            credit="Your own",
        ),
    ]
