"""Music whose every note is known, so that a sample of it can be made at any pitch and speed."""

import numpy as np

RATE_HZ = 11_025


def tune(seed, length_s=8.0, *, start_s=0.0, semitones=0.0, speed=1.0):
    """`length_s` of the endless tune `seed`, from `start_s`. The result lasts `length_s / speed`."""
    audio = np.zeros(round((length_s + 1.5) / speed * RATE_HZ) + 2 * RATE_HZ, np.float32)
    since_s = np.arange(round(0.4 / speed * RATE_HZ)) / RATE_HZ
    envelope = np.exp(-12 * speed * since_s) * np.minimum(1, 200 * since_s)
    for second in range(max(int(start_s) - 1, 0), int(start_s + length_s) + 1):
        for when_s, octaves, level in np.random.default_rng([seed, second]).uniform(size=(36, 3)):
            first = round(((second + when_s - start_s) / speed + 1) * RATE_HZ)
            hz = 110 * 2 ** (5 * octaves + semitones / 12)
            if first >= 0:
                audio[first : first + len(since_s)] += (
                    (0.5 + level) * envelope * np.sin(2 * np.pi * hz * since_s)
                )
    return 0.06 * audio[RATE_HZ : RATE_HZ + round(length_s / speed * RATE_HZ)]


def beat(seed, period_s, length_s=8.0):
    """Even strokes of noise, no two alike, over a faint hiss."""
    time_s = np.arange(round(length_s * RATE_HZ)) / RATE_HZ
    envelope = 0.01 + np.exp(-40 * (time_s % period_s))
    return (0.2 * envelope * np.random.default_rng(seed).standard_normal(len(time_s))).astype(np.float32)


def mix(bed, sample, starts_s, level_db=0.0):
    mixed = bed.copy()
    for start_s in starts_s:
        span = mixed[round(start_s * RATE_HZ) :][: len(sample)]
        span += 10 ** (level_db / 20) * sample[: len(span)]
    return mixed
