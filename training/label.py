"""Stage 1: write shards of examples with the teachers' answers.

A shard depends only on its number and the music. Shard 0 holds unaltered validation artists.
Shards that exist are kept, so several processes can share the work by taking different numbers.
"""

import argparse
from pathlib import Path

import numpy as np
import torch

from audiotag_plugins.features.convnet.musicnn import TAG_COUNT
from audiotag_plugins.features.convnet.weights import YAMNET

from . import audio
from .audioset import Yamnet
from .corpus import Clip, list_clips, without_gtzan_artists
from .examples import BANDS, STORED_FRAMES, make_example
from .teachers import MUSICNNS, TEACHERS, Teacher

SHARD_EXAMPLES = 1536
BATCH = 2
SHORTEST_S, TYPICAL_S = 3.6, 30
MAIN_TEACHER, *OTHER_TEACHERS = MUSICNNS
TURNS = 4  # each of the others hears one batch in so many
EXAMPLE = np.dtype(
    [(name, np.uint8, (STORED_FRAMES, BANDS)) for name in ("clean", "coded")]
    + [("music", np.bool_)]
    + [(name, np.float16, TAG_COUNT + size) for name, size in TEACHERS.items()]
)


def blank_shard() -> np.ndarray:
    """NaN marks an answer that no teacher gave."""
    shard = np.zeros(SHARD_EXAMPLES, EXAMPLE)
    for name in TEACHERS:
        shard[name] = np.nan
    return shard


def label_shard(
    number: int, clips: list[Clip], teachers: dict[str, Teacher], yamnet: Yamnet, work: Path
) -> np.ndarray:
    """The main teacher and YAMNet hear every example, and the others take turns."""
    rng = np.random.default_rng(number)
    clips = [clip for clip in clips if clip.is_validation == (number == 0)]
    seconds = np.array([len(audio.load(clip, work)) / audio.RATE_HZ for clip in clips])
    chances = np.minimum(seconds, np.sqrt(seconds * TYPICAL_S)) * (seconds >= SHORTEST_S)
    shard, patches = blank_shard(), []
    while len(patches) < SHARD_EXAMPLES:
        pair = rng.choice(len(clips), 2, p=chances / chances.sum())
        track, other = (audio.load(clips[index], work) for index in pair)
        if example := make_example(track, other, rng, altered=number > 0):
            row = shard[len(patches)]
            row["clean"], row["coded"], row[YAMNET] = example.clean, example.coded, yamnet(example.spectrum)
            patches.append(example.patch)
    shard["music"] = True
    for turn, batch in enumerate(torch.from_numpy(np.stack(patches)).float().split(BATCH)):
        for name in (MAIN_TEACHER, *OTHER_TEACHERS[turn % TURNS :][:1]):
            shard[name][turn * BATCH : (turn + 1) * BATCH] = teachers[name](batch).numpy()
    return shard


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("music", "gtzan", "teachers", "work"):
        parser.add_argument(f"--{name}", type=Path, required=True)
    parser.add_argument("--shards", type=int, nargs=2, required=True, metavar=("FIRST", "END"))
    args = parser.parse_args()
    clips = without_gtzan_artists(list_clips(args.music), args.gtzan)
    teachers = {name: Teacher.load(args.teachers / name) for name in MUSICNNS}
    yamnet = Yamnet.load(args.teachers)
    audio.write_shards(
        range(*args.shards), args.work, lambda number: label_shard(number, clips, teachers, yamnet, args.work)
    )


if __name__ == "__main__":
    main()
