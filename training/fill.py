"""Stage 1: decode the music that the network may hear, and what is not music, into the pool."""

import argparse
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from audiotag_plugins.features.convnet.mel import RATE_HZ

from . import audio, nonmusic
from .corpus import Clip, list_clips, without_gtzan_artists
from .pool import MUSIC, NOT_MUSIC, VALIDATION, write_pool

SHORTEST_S, TYPICAL_S = 4.5, 30
NOT_MUSIC_SOUNDS = 8000

Recordings = Iterable[tuple[Clip, np.ndarray]]


def sounds(music: Recordings, speech: Recordings, count: int) -> Iterator[tuple[np.ndarray, int, float]]:
    """The music, drawn less than in proportion to its length; then `count` sounds that are not music."""
    for clip, samples in music:
        if (length_s := len(samples) / RATE_HZ) >= SHORTEST_S:
            role = VALIDATION if clip.is_validation else MUSIC
            yield samples, role, min(length_s, np.sqrt(length_s * TYPICAL_S))
    sources = {}
    for clip, samples in speech:
        sources.setdefault(clip.source, []).append(samples)
    for samples in nonmusic.sounds(list(sources.values()), count, np.random.default_rng(0)):
        yield samples, NOT_MUSIC, 1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("music", "speech", "gtzan", "work"):
        parser.add_argument(f"--{name}", type=Path, required=True)
    args = parser.parse_args()
    lists = without_gtzan_artists(list_clips(args.music), args.gtzan), list_clips(args.speech)
    music, speech = (((clip, audio.load(clip, args.work)) for clip in clips) for clips in lists)
    write_pool(sounds(music, speech, NOT_MUSIC_SOUNDS), args.work)


if __name__ == "__main__":
    main()
