"""The musicnn networks in bfloat16, which labels several times faster than their ONNX form.

They are laid out for processors with bfloat16 instructions, and tested against the ONNX form.
"""

from itertools import count
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional

from audiotag_plugins.features.convnet.checkpoint import Weights, read_checkpoint
from audiotag_plugins.features.convnet.musicnn import BATCH_NORM_EPSILON, VGG_POOLS, numbered
from audiotag_plugins.features.convnet.pull import DATA, INDEX
from audiotag_plugins.features.convnet.weights import YAMNET

MUSICNNS = {"MSD_musicnn": 953, "MTT_musicnn": 953, "MSD_vgg": 256, "MTT_vgg": 256}  # embeddings
TEACHERS = MUSICNNS | {YAMNET: 1024}
FOLDED_FRAMES = 32  # the long filters, cut into pieces of this length, become channels


class Teacher:
    """(patches, 187, 96) log-mel -> (patches, 50 logits, then the embedding)."""

    def __init__(self, weights: Weights) -> None:
        self.weights = {name: torch.from_numpy(array) for name, array in weights.items()}

    @classmethod
    def load(cls, folder: Path) -> Teacher:
        return cls(read_checkpoint(*((folder / name).read_bytes() for name in (INDEX, DATA))))

    @torch.inference_mode()
    def __call__(self, mel: Tensor) -> Tensor:
        self._layers = count()
        scale, shift = self._next_norm()
        network = self._vgg if "1CNN/kernel" in self.weights else self._musicnn
        return network(mel * scale + shift)

    def _next_norm(self) -> tuple[Tensor, Tensor]:
        name = numbered("batch_normalization", next(self._layers))
        gamma, beta, mean, variance = (
            self.weights[f"{name}/{part}"] for part in ("gamma", "beta", "moving_mean", "moving_variance")
        )
        scale = gamma / (variance + BATCH_NORM_EPSILON).sqrt()
        return scale, beta - mean * scale

    def _layer(self, name: str) -> tuple[Tensor, Tensor]:
        return self.weights[f"{name}/kernel"], self.weights[f"{name}/bias"]

    def _pooled(self, name: str, linear_then_pool) -> Tensor:
        """ReLU and batch norm are monotonic, so they can follow the max pool on far fewer values.

        A channel whose scale is negative needs the minimum, which is minus the maximum of minus.
        """
        (kernel, bias), (scale, shift) = self._layer(name), self._next_norm()
        peaks = linear_then_pool((kernel * scale.sign()).bfloat16()).float()
        return (peaks * scale.sign() + bias).relu() * scale + shift

    def _front(self, image: Tensor, number: int) -> Tensor:
        def filter_and_pool(kernel: Tensor) -> Tensor:
            frames, bands = kernel.shape[:2]
            padded = functional.pad(image, (0, 0, (frames - 1) // 2, frames // 2)).bfloat16()
            if bands > 1:
                windows, step = padded.unfold(2, bands, 1), 1
            else:
                windows, step = padded.unfold(1, FOLDED_FRAMES, 1), FOLDED_FRAMES
            kernel = kernel.reshape(frames // step, 1, windows.shape[3], -1)
            maps = _convolve(windows, kernel, dilation=(step, 1))
            return functional.max_pool2d(maps, (1, maps.shape[3]))[..., 0].mT

        return self._pooled(numbered("conv2d", number), filter_and_pool).mT

    def _middle(self, maps: Tensor, number: int) -> Tensor:
        (kernel, bias), (scale, shift) = self._layer(f"conv2d_{number}"), self._next_norm()
        kernel = kernel[:, :, 0].permute(2, 1, 0).bfloat16()
        maps = functional.conv1d(maps.bfloat16(), kernel, padding="same").float()
        return (maps + bias[:, None]).relu() * scale[:, None] + shift[:, None]

    def _dense(self, rows: Tensor, name: str) -> Tensor:
        kernel, bias = self._layer(name)
        return rows @ kernel + bias

    def _musicnn(self, image: Tensor) -> Tensor:
        stages = [torch.cat([self._front(image, number) for number in range(5)], 1)]
        stages.append(self._middle(stages[0], 5))
        for number in (6, 7):
            stages.append(self._middle(stages[-1], number) + stages[-1])
        maps = torch.cat(stages, 1)
        scale, shift = self._next_norm()
        pooled = torch.stack([maps.amax(2), maps.mean(2)], 2).flatten(1) * scale + shift
        scale, shift = self._next_norm()
        hidden = self._dense(pooled, "dense").relu() * scale + shift
        return torch.cat([self._dense(hidden, "dense_1"), hidden, maps.mean(2)], 1)

    def _vgg(self, image: Tensor) -> Tensor:
        maps = image[..., None]  # (patches, time, bands, channels)
        for number, (size, stride) in enumerate(VGG_POOLS, start=1):

            def filter_and_pool(kernel: Tensor, maps=maps, size=size, stride=stride) -> Tensor:
                maps = _convolve(maps.bfloat16(), kernel, padding=1)
                return functional.max_pool2d(maps, size, stride).permute(0, 2, 3, 1)

            maps = self._pooled(f"{number}CNN", filter_and_pool)
        return torch.cat([self._dense(maps.flatten(1), "dense"), maps.flatten(1)], 1)


def _convolve(maps: Tensor, kernel: Tensor, **options) -> Tensor:
    """Take both in TensorFlow's axis order; answer in torch's."""
    kernel = kernel.permute(3, 2, 0, 1).contiguous(memory_format=torch.channels_last)
    return functional.conv2d(maps.contiguous().permute(0, 3, 1, 2), kernel, **options)
