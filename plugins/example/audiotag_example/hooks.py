"""Says what this package offers. It is imported by most commands, so it imports nothing heavy."""

from audiotag.plugin import FeatureSpec, ModelSpec, hookimpl


@hookimpl
def audiotag_features() -> list[FeatureSpec]:
    return [
        FeatureSpec(
            name="chroma",
            target="audiotag_example.chroma:Chroma",
            description="The strength of the twelve pitch classes",
        )
    ]


@hookimpl
def audiotag_models() -> list[ModelSpec]:
    return [
        ModelSpec(
            name="centroid",
            role="classifier",
            target="audiotag_example.centroid:Centroid",
            description="The label whose mean row is nearest",
        )
    ]
