"""Makes the clips in this folder. `beat.ogg` samples `piano.ogg`, two semitones up."""

from pathlib import Path

import numpy as np
import soundfile
from scipy import signal

RATE_HZ = 32_000
rng = np.random.default_rng(7)


def clock(seconds):
    return np.arange(int(seconds * RATE_HZ)) / RATE_HZ


def hz(note):
    return 440 * 2 ** ((note - 69) / 12)


def filtered(audio, kind, cutoff_hz):
    return signal.sosfilt(signal.butter(2, cutoff_hz, kind, fs=RATE_HZ, output="sos"), audio)


def faded(audio, attack_s=0.002, release_s=0.03):
    time_s = np.arange(len(audio)) / RATE_HZ
    return audio * np.minimum(1, np.minimum(time_s / attack_s, time_s[::-1] / release_s))


def mix(seconds, events):
    """`events` holds (start in seconds, sound)."""
    track = np.zeros(int(seconds * RATE_HZ))
    for start_s, sound in events:
        room = track[int(start_s * RATE_HZ) :][: len(sound)]
        room += sound[: len(room)]
    return track


def reverb(audio, seconds, wet):
    time_s = clock(seconds)
    tail = filtered(rng.normal(size=len(time_s)), "lowpass", 4000) * np.exp(-6 * time_s / seconds)
    return audio + wet * signal.fftconvolve(audio, tail / np.linalg.norm(tail))[: len(audio)]


def noise(seconds, decay_s, band_hz):
    time_s = clock(seconds)
    return filtered(rng.normal(size=len(time_s)), "bandpass", band_hz) * np.exp(-time_s / decay_s)


def kick(decay_s=0.12):
    time_s = clock(0.4)
    pitch_hz = 48 + 130 * np.exp(-time_s / 0.025)
    return faded(np.tanh(2 * np.sin(2 * np.pi * np.cumsum(pitch_hz) / RATE_HZ) * np.exp(-time_s / decay_s)))


def saws(notes, seconds, cutoff_hz):
    time_s = clock(seconds)
    voices = [signal.sawtooth(2 * np.pi * hz(note + off) * time_s) for note in notes for off in (-0.08, 0.08)]
    return filtered(np.mean(voices, axis=0), "lowpass", cutoff_hz)


def piano_note(note, seconds, force):
    time_s, partials = clock(seconds), np.arange(1, 13)[:, None]
    pitch_hz = hz(note) * partials * np.sqrt(1 + 3e-4 * partials**2)
    level = (pitch_hz < 6000) * np.exp(-pitch_hz / (1400 * force)) / partials
    strings = np.sin(2 * np.pi * pitch_hz * time_s) + 0.6 * np.sin(2 * np.pi * pitch_hz * 1.0007 * time_s)
    tone = (level * strings * np.exp(-time_s * (0.9 + pitch_hz / 700))).sum(axis=0)
    return faded(force * (tone + 0.08 * noise(seconds, 0.012, (80, 1200))), 0.004, 0.2)


def piano():
    chords = [(45, 52, 57, 60), (41, 48, 57, 60), (48, 55, 60, 64), (43, 50, 59, 62), (38, 50, 57, 65)]
    events = []
    for bar, chord in enumerate([*chords, (40, 52, 56, 59), (45, 52, 57, 60)]):
        for step, voice in enumerate((0, 1, 2, 3, 2, 1)):
            start_s = 2.4 * bar + 0.4 * step + rng.uniform(0, 0.03)
            events.append((start_s, piano_note(chord[voice], 2.0, rng.uniform(0.4, 0.6))))
            if rng.random() < 0.7:
                events.append((start_s, piano_note(rng.choice(chord[1:]) + 12, 1.6, rng.uniform(0.6, 1))))
    return reverb(mix(17, events), 1.8, 0.45)


def house():
    beat_s, events = 60 / 126, []
    for beat in range(32):
        start_s, root = beat * beat_s, (33, 33, 29, 31)[beat // 4 % 4]
        events += [
            (start_s, kick()),
            (start_s + beat_s / 2, 0.3 * noise(0.2, 0.06, (6000, 14_000))),
            (start_s + beat_s / 2, 0.8 * faded(saws([root], 0.2, 400))),
            *((start_s + n * beat_s / 4, 0.12 * noise(0.05, 0.012, (7000, 15_000))) for n in (1, 3)),
        ]
        if beat % 2:
            events.append((start_s, 0.9 * noise(0.25, 0.045, (900, 4000))))
    for step in (step for step in range(128) if step % 16 in (0, 3, 6, 10, 13)):
        chord = np.array([24, 27, 31, 34]) + (33, 33, 29, 31)[step // 16 % 4]
        stab = saws(chord, 0.3, 2200) * np.exp(-clock(0.3) / 0.1)
        events.append((step * beat_s / 4, reverb(np.pad(faded(stab), (0, RATE_HZ // 2)), 0.6, 0.5)))
    return mix(32 * beat_s, events)


def beat(original):
    loop = signal.resample_poly(original[int(4.8 * RATE_HZ) : int(9.6 * RATE_HZ)], 49, 55)
    loop_s = len(loop) / RATE_HZ
    events = [(repeat * loop_s, 0.1 * faded(loop) / loop.std()) for repeat in range(4)]
    for step in range(96):
        start_s = step * loop_s / 24
        events.append((start_s, 0.15 * noise(0.06, 0.015, (6000, 14_000))))
        if step % 16 in (0, 7, 10):
            events.append((start_s, 0.8 * kick(0.2)))
        if step % 8 == 4:
            events.append((start_s, noise(0.25, 0.06, (200, 6000))))
    return mix(4 * loop_s, events)


if __name__ == "__main__":
    keys = piano()
    for name, audio in {"piano": keys, "house": house(), "beat": beat(keys)}.items():
        soundfile.write(
            Path(__file__).with_name(f"{name}.ogg"), 0.85 * faded(audio) / abs(audio).max(), RATE_HZ
        )
