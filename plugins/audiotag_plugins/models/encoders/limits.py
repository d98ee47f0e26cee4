"""The limits on the encoders' options and input."""

from typing import Any

MAX_TOPICS = 1000
MAX_WORDS = 20_000
MAX_FRAME_SIZE = 256
"""For Gaussian topics, whose time and memory grow with its square."""


def check_options(encoder: Any, **most: int) -> None:
    """Every option that is set must be positive, and those named must not exceed their limit."""
    for name, value in vars(encoder).items():
        if value is not None and value <= 0:
            raise ValueError(f"{name} must be above 0, not {value}")
        if name in most and value > most[name]:
            raise ValueError(f"{name} must be at most {most[name]}, not {value}")
