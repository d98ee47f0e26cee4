"""The contract kit: checks that every plugin must pass, ours and anyone's. It needs no test framework.

from audiotag.testing import check_plugin

def test_contract():
    check_plugin("feature", "chroma")
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

from audiotag import registry
from audiotag.testing.classifiers import check_classifier
from audiotag.testing.common import check_options, require
from audiotag.testing.datasets import check_dataset
from audiotag.testing.encoders import check_encoder
from audiotag.testing.features import check_feature
from audiotag.testing.retrievers import check_retriever

__all__ = ["check_plugin"]

_MODEL_CHECKS: dict[str, Callable[[registry.Plugin[Any]], None]] = {
    "encoder": check_encoder,
    "classifier": check_classifier,
    "retriever": check_retriever,
}


def check_plugin(
    kind: Literal["feature", "model", "dataset"], text: str, *, data: Path | None = None
) -> None:
    """Raise AssertionError, saying what is wrong, unless the installed plugin keeps its contract.

    `text` is `name` or `name:key=value,...`. A dataset is loaded from `data`, as if that were `--data`.
    """
    plugin = {"feature": registry.feature, "model": registry.model, "dataset": registry.dataset}[kind](text)
    check_options(plugin)
    if kind == "feature":
        check_feature(plugin)
    elif kind == "dataset":
        check_dataset(plugin, data)
    else:
        role = plugin.spec.role
        require(role in _MODEL_CHECKS, plugin, f"its role must be one of {list(_MODEL_CHECKS)}, not {role!r}")
        _MODEL_CHECKS[role](plugin)
