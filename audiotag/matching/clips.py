"""A matched pair as audio: the passage of the query, and the original shifted to fit it."""

import io
import itertools
from pathlib import Path

import numpy as np
import soundfile

from audiotag.audio.decode import load
from audiotag.dsp.spectrum import frame, hann
from audiotag.errors import FileError, describe
from audiotag.files import replacing
from audiotag.matching.results import Result
from audiotag.plugin import FloatArray
from audiotag.retrieval import Placement

EXPORT_RATE_HZ = 44_100
LONGEST_CLIP_S = 30.0
FRAME_S, OVERLAP = 0.046, 4
UNHEARD_DRIFT_S = 0.01
"""If resampling alone ends this near the right length, the clip is not stretched as well."""
PEAK = 0.9
NAME_BYTES = 90


def pair(
    query: str, original: str, placement: Placement, rate_hz: int, longest_s: float = LONGEST_CLIP_S
) -> FloatArray:
    """-> (n_samples, 2): the query's first pass, and the original at the query's pitch and speed."""
    length_s = min(placement.query_length_s, longest_s)
    heard = load(query, rate_hz, start_s=placement.query_starts_s[0], length_s=length_s)
    source = load(original, rate_hz, start_s=placement.original_start_s, length_s=length_s * placement.speed)
    both = np.zeros((round(length_s * rate_hz), 2), np.float32)
    for channel, audio in enumerate([heard, shift(source, placement.semitones, placement.speed, rate_hz)]):
        audio = audio[: len(both)]
        both[: len(audio), channel] = audio * (PEAK / np.abs(audio).max(initial=1e-6))
    return both


def shift(audio: FloatArray, semitones: float, speed: float, rate_hz: int) -> FloatArray:
    """Raise the pitch by `semitones`, and play `speed` times as fast."""
    n_resampled, n_wanted = round(len(audio) / 2 ** (semitones / 12)), round(len(audio) / speed)
    if not n_resampled:
        return audio
    resampled = np.fft.irfft(np.fft.rfft(audio), n_resampled)
    if abs(n_resampled - n_wanted) <= UNHEARD_DRIFT_S * rate_hz:
        return resampled
    return _stretch(resampled, n_wanted, hop=round(FRAME_S * rate_hz / OVERLAP))


def _stretch(audio: FloatArray, n_samples: int, hop: int) -> FloatArray:
    """A phase vocoder. The bins around each spectral peak turn with it, which keeps notes from blurring."""
    size = OVERLAP * hop
    frames = frame(np.pad(audio, (size // 2 + hop, 2 * size)), frame_samples=size, hop_samples=1)
    places = np.rint(np.arange(n_samples // hop + 2) * hop * len(audio) / n_samples).astype(int)
    places = np.minimum(places, len(frames) - hop - 1)
    window, bins = hann(size), np.arange(size // 2 + 1)
    earlier, spectra = (np.fft.rfft(frames[places + delay] * window) for delay in (0, hop))
    stretched = np.zeros(len(places) * hop + size)
    previous = earlier[0]
    for number, (before, spectrum) in enumerate(zip(earlier, spectra, strict=True)):
        level = np.pad(np.abs(spectrum), 1, constant_values=-1)
        peaks = np.flatnonzero((level[1:-1] >= level[:-2]) & (level[1:-1] >= level[2:]))
        owner = peaks[np.searchsorted((peaks[1:] + peaks[:-1]) / 2, bins)]
        previous = spectrum * np.exp(1j * np.angle(previous * before.conj()))[owner]
        stretched[number * hop : number * hop + size] += np.fft.irfft(previous, size) * window
    return stretched[size // 2 :][:n_samples]


def encode(audio: FloatArray, rate_hz: int, format: str = "WAV") -> bytes:
    buffer = io.BytesIO()
    soundfile.write(buffer, audio, rate_hz, format=format)
    return buffer.getvalue()


def export_clips(result: Result, folder: Path) -> list[Path]:
    """Write three WAV files for each excerpt found: query, original, and both (left and right).

    No file is replaced: where a name is taken by other content, the clips get the next number.
    """
    written = []
    for match in result.found:
        stem = " - ".join(_short_stem(path) for path in (result.query, match.original))
        for placement in match.placements:
            both = pair(result.query, match.original, placement, EXPORT_RATE_HZ)
            parts = {"query": both[:, 0], "original": both[:, 1], "both": both}
            clips = {part: encode(audio, EXPORT_RATE_HZ) for part, audio in parts.items()}
            try:
                written += _write_under_free_number(folder, stem, clips)
            except OSError as error:
                raise FileError(folder, describe(error)) from error
    return written


def _short_stem(path: str) -> str:
    printable = "".join(letter if letter.isprintable() else "_" for letter in Path(path).stem)
    return printable.encode()[:NAME_BYTES].decode(errors="ignore")


def _write_under_free_number(folder: Path, stem: str, clips: dict[str, bytes]) -> list[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    for number in itertools.count(1):
        files = {folder / f"{stem} - {number} {part}.wav": data for part, data in clips.items()}
        if all(not path.exists() or path.read_bytes() == data for path, data in files.items()):
            break
    for path, data in files.items():
        with replacing(path) as file:
            file.write(data)
    return list(files)
