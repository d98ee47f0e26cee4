"""The built-in network.

Small two-dimensional filters find local shapes; the bands are then folded into channels, and
one-dimensional layers follow the result over time. A second, shallow branch has tall filters whose
maximum over frequency hears timbre at any pitch, as in musicnn.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from audiotag_plugins.features.convnet.mel import BANDS

FLOOR = 1e-4  # of the patch's typical power: quieter cells count as silence
HIDDEN = 768
TALL_SIZE, TALL_STRIDE = (4, 32), (4, 2)
STEPS, PITCHES = 47, 33  # of the maps after the first strides


def layer(inputs: int, outputs: int, size: tuple[int, int], stride=(1, 1)):
    padding = (size[0] // 2, size[1] // 2)
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, size, stride, padding, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


def levelled(power: Tensor) -> Tensor:
    """(patches, frames, bands) mel power -> a log image that does not depend on the gain."""
    typical = power.sqrt().mean((1, 2), keepdim=True).square() + 1e-20
    return (power / typical + FLOOR).log() * 0.35 + 0.5


class Student(nn.Module):
    """(patches, frames, bands) mel power -> the hidden layer, `outputs` predictions, and the middle means.

    The means of the middle maps keep details of the sound that the teachers ignore.
    """

    def __init__(self, outputs: int, widths=(24, 48, 64), timbre=96, wide=192, deep=256) -> None:
        super().__init__()
        first, second, third = widths
        self.early = nn.Sequential(layer(1, first, (5, 5), (2, 2)), layer(first, second, (3, 3), (2, 2)))
        self.late = layer(second, third, (3, 3), (1, 2))
        self.fold = layer(third * BANDS // 8, wide, (1, 1))
        self.timbre = nn.Conv2d(1, timbre, TALL_SIZE, TALL_STRIDE, bias=False)
        self.join = layer(wide + timbre, deep, (1, 3), (1, 2))
        self.blocks = nn.ModuleList(layer(deep, deep, (1, 3)) for _ in range(5))
        pooled = 4 * second + 2 * (wide + timbre) + 2 * deep
        self.middle_means = slice(4 * second, 4 * second + wide + timbre)
        self.hidden = nn.Sequential(
            nn.BatchNorm1d(pooled), nn.Dropout(0.05), nn.Linear(pooled, HIDDEN), nn.SiLU()
        )
        self.outputs = nn.Linear(HIDDEN, outputs)

    def tall_filters(self, image: Tensor) -> Tensor:
        """The same sums either way; as a matrix product they train four times faster."""
        image = functional.pad(image, (0, 0, 0, 1))
        if not self.training:
            return self.timbre(image)
        windows = image[:, 0].bfloat16()
        for axis, (size, stride) in enumerate(zip(TALL_SIZE, TALL_STRIDE, strict=True), start=1):
            windows = windows.unfold(axis, size, stride)
        return (windows.flatten(3) @ self.timbre.weight.flatten(1).T).permute(0, 3, 1, 2)

    def forward(self, power: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        image = levelled(power)[:, None].contiguous(memory_format=torch.channels_last)
        early = self.early(image)
        timbre = functional.max_pool2d(self.tall_filters(image), (1, PITCHES))
        middle = torch.cat([self.fold(folded(self.late(early))), folded(timbre)], 1)
        deep = self.join(middle)
        for block in self.blocks:
            deep = deep + block(deep)
        pools = [functional.avg_pool2d(early, (STEPS, BANDS // 16))]
        for maps, steps in ((middle, STEPS), (deep, (STEPS + 1) // 2)):
            pools += [pool(maps, (1, steps)) for pool in (functional.avg_pool2d, functional.max_pool2d)]
        pooled = self.hidden[0](torch.cat([pool.flatten(1) for pool in pools], 1).float())
        hidden = self.hidden[1:](pooled)
        return hidden, self.outputs(hidden), pooled[:, self.middle_means]


def folded(maps: Tensor) -> Tensor:
    """(patches, channels, time, bands) -> (patches, bands * channels, 1, time)."""
    return maps.permute(0, 2, 3, 1).flatten(2)[:, None].permute(0, 3, 1, 2)
