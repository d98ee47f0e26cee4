"""A plugin whose answers are known: each label is a pitch. Other pitches make it misbehave."""

import os
import time
from dataclasses import dataclass

import numpy as np

from audiotag.plugin import Feature, FeatureSpec, hookimpl

RATE_HZ = 8000
PITCHES_HZ = {"Jazz": 200, "Rock": 400, "Folk": 600, "calm": 800, "wild": 1000, "piano": 1200, "Speech": 1400}
CRASH_HZ, HANG_HZ, RAISE_HZ, SLOW_HZ = 2000, 2200, 2400, 2600


@dataclass
class Probe(Feature):
    """Each second's amplitude at the labels' pitches, times ten. Every call is logged to $PROBE_LOG."""

    spread: bool = True
    hop: int = RATE_HZ

    rate_hz = window_samples = RATE_HZ
    size = len(PITCHES_HZ)
    sampled = property(lambda self: self.spread)
    hop_samples = property(lambda self: self.hop)

    def extract(self, audio):
        windows = np.lib.stride_tricks.sliding_window_view(audio, RATE_HZ)[:: self.hop]
        amplitude = np.abs(np.fft.rfft(windows)) * 20 / RATE_HZ
        with open(os.environ["PROBE_LOG"], "a") as log:
            log.write(f"{os.getpid()} {os.environ.get('OPENBLAS_NUM_THREADS')}\n")
        print("plugins may print")
        heard = amplitude.max(axis=0) > 0.5
        if heard[CRASH_HZ]:
            os.abort()
        if heard[RAISE_HZ]:
            raise ZeroDivisionError("a bug in the plugin")
        time.sleep(600 * heard[HANG_HZ] + 0.03 * heard[SLOW_HZ])
        return amplitude[:, list(PITCHES_HZ.values())]


@hookimpl
def audiotag_features():
    return [FeatureSpec(name="probe", target="probe_plugin:Probe")]
