"""What the student is asked for, and what its mistakes cost."""

import torch
from torch import Tensor
from torch.nn import functional

from audiotag_plugins.features.convnet.musicnn import TAG_COUNT

from .examples import Batch
from .teachers import TEACHERS

SIZES = [TAG_COUNT + size for size in TEACHERS.values()]
OUTPUTS = sum(SIZES) + 1  # each teacher's answers, standardised; then the logit of "not music"
TEACHER_WEIGHTS = {"MSD_musicnn": 1, "MTT_musicnn": 0.5, "MSD_vgg": 0.6, "MTT_vgg": 0.25}
MUSICNN_HIDDEN = 200  # these values follow the tags, and deserve more weight than the earlier layers


def imitation(outputs: Tensor, answers: Tensor, mean: Tensor, spread: Tensor) -> Tensor:
    """(examples,) how far the outputs are from the teachers' answers."""
    errors = 4 * functional.smooth_l1_loss(outputs, (answers - mean) / spread, reduction="none", beta=2)
    total = 0
    parts = (part.split(SIZES, 1) for part in (errors, outputs * spread + mean, answers))
    for name, error, guess, answer in zip(TEACHERS, *parts, strict=True):
        tags = functional.binary_cross_entropy_with_logits(
            guess[:, :TAG_COUNT], answer[:, :TAG_COUNT].sigmoid(), reduction="none"
        )
        each = 20 * tags.mean(1) + error[:, : TAG_COUNT + MUSICNN_HIDDEN].mean(1) + error.mean(1)
        total = total + TEACHER_WEIGHTS[name] * each
    return total


def loss(outputs: Tensor, batch: Batch, answers: Tensor, mean: Tensor, spread: Tensor) -> Tensor:
    not_music = functional.binary_cross_entropy_with_logits(
        outputs[:, -1], (~batch.music).float(), reduction="none"
    )
    return (
        imitation(outputs[:, :-1], answers, mean, spread) * batch.music + 2 * not_music * batch.audible
    ).mean()


def agreement(outputs: Tensor, answers: Tensor) -> dict[str, float]:
    """Median correlation with each teacher's tag logits."""
    parts = (part.split(SIZES, 1) for part in (outputs[:, :-1], answers))
    result = {}
    for name, *pair in zip(TEACHERS, *parts, strict=True):
        both = torch.corrcoef(torch.cat([part[:, :TAG_COUNT] for part in pair], 1).T)
        result[name] = round(both.diagonal(TAG_COUNT).median().item(), 4)
    return result
