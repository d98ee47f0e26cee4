"""Time each of the papers' features against the same steps in librosa and in Essentia.

    python benchmarks/features.py SONG [--essentia PYTHON]

PYTHON is an interpreter that has Essentia. SONG is decoded once and looped to each length. Times are the
least CPU milliseconds of several runs on one thread, after a warm-up. Peers keep their filterbanks between
runs as we do. Essentia runs in its standard mode, one call for each frame and step.
"""

import argparse
import functools
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np

RATE_HZ = 22_050
FRAME_SAMPLES = 1024
LENGTHS_S = (30, 240)
REPEATS = 7
FEATURES = ("lm", "mfcc", "mfcc:form=htk", "gfcc", "scale")

Extractors = dict[str, Callable[[np.ndarray], object]]


def ours() -> Extractors:
    from audiotag import registry

    return {name: registry.feature(name).impl.extract for name in FEATURES}


def with_librosa() -> Extractors:
    import librosa
    import scipy.fft

    mel_bank = functools.cache(functools.partial(librosa.filters.mel, sr=RATE_HZ, n_fft=FRAME_SAMPLES))

    def magnitudes(audio, window, hop_samples=FRAME_SAMPLES):
        spectra = librosa.stft(
            audio, n_fft=FRAME_SAMPLES, hop_length=hop_samples, window=window, center=False
        )
        return np.abs(spectra)

    def lm(audio):
        return np.log10(mel_bank(n_mels=128, htk=True, norm=None) @ magnitudes(audio, "boxcar") + 1e-4) + 4

    def htk(audio):
        bands = mel_bank(n_mels=36, fmax=4000, htk=True, norm=None) @ magnitudes(audio, "hamming")
        return librosa.feature.mfcc(S=np.log(np.maximum(bands, 1e-4)), n_mfcc=16)

    def scale(audio):
        levels_db = librosa.power_to_db(mel_bank(n_mels=40) @ magnitudes(audio, "hann", 441) ** 2)
        onsets = librosa.onset.onset_strength(S=levels_db, center=False)
        windows = librosa.util.frame(onsets, frame_length=397, hop_length=200, axis=0)
        lags = librosa.util.normalize(librosa.autocorrelate(windows), axis=1)
        return scipy.fft.dct(np.abs(librosa.fmt(lags, n_fmt=512)), norm="ortho")[:, 1:61]

    return {
        "lm": lm,
        "mfcc": lambda audio: librosa.feature.mfcc(S=lm(audio), n_mfcc=128),
        "mfcc:form=htk": htk,
        "scale": scale,
    }


def with_essentia() -> Extractors:
    from essentia import standard

    spectrum = standard.Spectrum(size=FRAME_SAMPLES)
    common = {"inputSize": FRAME_SAMPLES // 2 + 1, "sampleRate": RATE_HZ, "highFrequencyBound": RATE_HZ / 2}
    mel = {**common, "type": "magnitude", "normalize": "unit_max", "lowFrequencyBound": 0}
    htk = {**mel, "highFrequencyBound": 4000, "numberBands": 36, "numberCoefficients": 16}

    def by_frame(window, last):
        def extract(audio):
            frames = audio[: len(audio) // FRAME_SAMPLES * FRAME_SAMPLES].reshape(-1, FRAME_SAMPLES)
            return [last(spectrum(frame)) for frame in frames * window]

        return extract

    hann, hamming = (window(FRAME_SAMPLES).astype(np.float32) for window in (np.hanning, np.hamming))
    return {
        "lm": by_frame(1, standard.MelBands(numberBands=128, log=True, **mel)),
        "mfcc": by_frame(1, standard.MFCC(numberBands=128, numberCoefficients=128, **mel)),
        "mfcc:form=htk": by_frame(hamming, standard.MFCC(**htk)),
        "gfcc": by_frame(hann, standard.GFCC(numberCoefficients=14, **common)),
    }


def time_all(extractors: Extractors, song: np.ndarray) -> dict[str, float]:
    """ "NAME SECONDS" -> CPU milliseconds."""
    times_ms = {}
    for length_s in LENGTHS_S:
        audio = np.resize(song, length_s * RATE_HZ)
        for name, extract in extractors.items():
            runs = []
            for _ in range(1 + REPEATS):
                start = time.process_time()
                extract(audio)
                runs.append(1000 * (time.process_time() - start))
            times_ms[f"{name} {length_s}"] = min(runs[1:])
    return times_ms


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("song", type=Path)
    parser.add_argument("--essentia", type=Path, metavar="PYTHON")
    parser.add_argument("--as-essentia", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.as_essentia:
        json.dump(time_all(with_essentia(), np.load(args.song)), sys.stdout)
        return

    from audiotag.audio.decode import load

    song = load(args.song, RATE_HZ)
    peers = {"librosa": time_all(with_librosa(), song)}
    if args.essentia:
        with tempfile.TemporaryDirectory() as folder:
            np.save(samples := Path(folder, "song.npy"), song)
            command = [args.essentia, __file__, samples, "--as-essentia"]
            peers["Essentia"] = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    print(f"| Feature | Audio, s | audiotag | {' | '.join(peers)} |\n|---|--:|--:|{'--:|' * len(peers)}")
    for key, our_ms in time_all(ours(), song).items():
        cells = [f"{ms[key]:.1f} ({ms[key] / our_ms:.1f}×)" if key in ms else "none" for ms in peers.values()]
        print("| `{}` | {} |".format(*key.split()), " | ".join([f"{our_ms:.1f}", *cells]), "|")


if __name__ == "__main__":
    main()
