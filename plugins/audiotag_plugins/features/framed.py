"""What the features that cut audio into short contiguous frames have in common."""

from dataclasses import dataclass

from audiotag.plugin import Feature

MIN_RATE_HZ = 8_000
MAX_RATE_HZ = 96_000
MIN_FRAME_S = 0.025


@dataclass
class Framed(Feature):
    """Frames of 25 to 50 ms, a power of two long: 1024 samples at 22.05 or 32 kHz, 2048 at 44.1 kHz."""

    rate: int = 22_050
    """The sample rate of the analysis, in Hz."""

    def __post_init__(self) -> None:
        if not MIN_RATE_HZ <= self.rate <= MAX_RATE_HZ:
            raise ValueError(f"rate must be from {MIN_RATE_HZ} to {MAX_RATE_HZ} Hz, not {self.rate}")

    @property
    def rate_hz(self) -> int:
        return self.rate

    @property
    def window_samples(self) -> int:
        return 1 << (round(MIN_FRAME_S * self.rate) - 1).bit_length()

    def check_bands(self, n_bands: int, *, fewest: int) -> None:
        """Refuse more bands than the spectrum has bins."""
        most = self.window_samples // 2
        if not fewest <= n_bands <= most:
            raise ValueError(f"bands must be from {fewest} to {most}, not {n_bands}")
