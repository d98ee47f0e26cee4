"""What the checks of all kinds of plugin share."""

import dataclasses
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from audiotag import registry
from audiotag.learning import archive
from audiotag.plugin import FloatArray, State
from audiotag.registry import Plugin

TOLERANCE = 1e-3
"""Of the largest value. Matrix products round differently for different numbers of rows."""


def require(condition: object, plugin: Plugin[Any], message: str) -> None:
    """An assertion that names the plugin, and that `python -O` leaves in."""
    if not condition:
        raise AssertionError(f"{plugin.kind} {plugin.name!r}: {message}")


def close(actual: FloatArray, expected: FloatArray) -> bool:
    """Equal in shape, and in value up to rounding."""
    margin = TOLERANCE * np.abs(expected).max(initial=0)
    return actual.shape == expected.shape and bool((np.abs(actual - expected) <= margin).all())


def require_matrix(result: Any, plugin: Plugin[Any], source: str) -> None:
    """`source` names the call that gave `result`."""
    require(
        isinstance(result, np.ndarray) and result.ndim == 2 and result.dtype == np.float32,
        plugin,
        f"{source} must return a 2-D float32 array, not {np.shape(result)} of {np.asarray(result).dtype}",
    )
    require(np.isfinite(result).all(), plugin, f"{source} returned NaN or infinity")


def saved_and_loaded(state: State, plugin: Plugin[Any]) -> State:
    """The state, as it comes back from a tagger file."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "state")
        try:
            archive.write(path, state)
        except (TypeError, ValueError) as error:
            require(False, plugin, f"its state must hold only numeric arrays and JSON: {error}")
        loaded: State = archive.read(path)
    return loaded


def check_options(plugin: Plugin[Any]) -> None:
    """Taggers and workers rebuild a plugin from its options, so those must be plain and sufficient."""
    require(dataclasses.is_dataclass(plugin.impl), plugin, "its class must be a dataclass")
    require(plugin.spec.description, plugin, "its spec needs a description, for `audiotag plugins`")
    for name, value in plugin.options.items():
        require(
            value is None or isinstance(value, bool | int | float | str),
            plugin,
            f"option {name!r} must be a bool, int, float, str or None, not {value!r}",
        )
    rebuilt = registry.rebuild(plugin.kind, plugin.to_json())
    require(rebuilt.key == plugin.key, plugin, "building it again from its options gives another plugin")
