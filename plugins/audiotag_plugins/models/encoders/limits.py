"""The limits on the encoders' options and input."""

import math

from audiotag.plugin import Encoder

OPTION_RANGES = {
    "topics": (1, 1000),
    "words": (1, 20_000),
    "alpha": (0.001, 10_000),
    "gamma": (0.001, 10_000),
}
MAX_FRAME_SIZE = 256
"""For Gaussian topics, whose time and memory grow with its square."""


def check_options(encoder: Encoder) -> None:
    """Raise ValueError for a number that is out of its range. One with no range must be at least 1."""
    for name, value in vars(encoder).items():
        least, most = OPTION_RANGES.get(name, (1, math.inf))
        if not isinstance(value, bool | None) and not least <= value <= most:
            allowed = f"at least {least}" if most == math.inf else f"from {least} to {most}"
            raise ValueError(f"{name} must be {allowed}, not {value}")
