"""Registers the encoders."""

from audiotag.plugin import ModelSpec, hookimpl

_ENCODERS = [
    ("gaussian-lda", "gaussian:GaussianLda", "Proportions of a fixed number of Gaussian topics"),
    ("gaussian-hdp", "gaussian:GaussianHdp", "Proportions of as many Gaussian topics as the data need"),
    ("kmeans", "kmeans:KMeans", "Counts of the nearest of 2,000 sonic words"),
    ("lda", "lda:Lda", "Proportions of topics over counts, such as those of kmeans"),
]


@hookimpl
def audiotag_models() -> list[ModelSpec]:
    return [
        ModelSpec(name=name, role="encoder", target=f"{__package__}.{target}", description=description)
        for name, target, description in _ENCODERS
    ]
