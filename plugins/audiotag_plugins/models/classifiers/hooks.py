"""Registers the classifiers."""

from audiotag.plugin import ModelSpec, hookimpl

CLASSIFIERS = {
    "logistic": ("Logistic", "Logistic regression, stopped early on held-out tracks"),
    "svm": ("Svm", "Support vector machine, RBF or linear, with C and gamma chosen on held-out tracks"),
    "passthrough": ("Passthrough", "Takes a network's own outputs as the label scores"),
}


@hookimpl
def audiotag_models() -> list[ModelSpec]:
    return [
        ModelSpec(name=name, role="classifier", target=f"{__package__}.{name}:{cls}", description=description)
        for name, (cls, description) in CLASSIFIERS.items()
    ]
