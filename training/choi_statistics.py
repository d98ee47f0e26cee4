"""Measure, on mixed music, the batch statistics that Choi's published weights lack."""

import argparse
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional

from audiotag.audio import decode
from audiotag_plugins.features.convnet import choi, mel

from .corpus import list_clips, without_gtzan_artists

BATCHES, BATCH = 6, 24
SAMPLES = (mel.CHOI_PATCH_FRAMES + 1) * mel.HOP_SAMPLES


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("music", "gtzan", "weights"):
        parser.add_argument(f"--{name}", type=Path, required=True)
    args = parser.parse_args()
    clips = without_gtzan_artists(list_clips(args.music), args.gtzan)
    layers = choi.read_layers(args.weights.read_bytes())
    statistics = torch.zeros(len(layers), 2, choi.CHANNELS)
    picks = np.random.default_rng(0).choice(len(clips), (BATCHES, BATCH), replace=False)
    for count, batch in enumerate(picks, start=1):
        sounds = (decode.load(clips[index].path, mel.CHOI_RATE_HZ, length_s=30) for index in batch)
        patches = [mel.CHOI_FRONT.patch(np.resize(sound, SAMPLES)).T for sound in sounds]
        maps = torch.from_numpy(np.stack(patches))[:, None]
        for layer, running, pool in zip(layers, statistics, choi.POOLS, strict=True):
            kernel, bias, gamma, beta = map(torch.from_numpy, layer.values())
            maps = functional.conv2d(maps, kernel, bias, padding=1)
            maps = functional.batch_norm(maps, *running, gamma, beta, True, 1 / count, choi.EPSILON)
            maps = functional.elu(functional.max_pool2d(maps, pool))
    np.save(choi.STATISTICS, statistics.numpy())


if __name__ == "__main__":
    main()
