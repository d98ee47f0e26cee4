"""Registers the encoders."""

from audiotag.plugin import ModelSpec, hookimpl


@hookimpl
def audiotag_models() -> list[ModelSpec]:
    return []
