"""Stage 3: teach the student from the shards. Run it again to resume from the checkpoint."""

import argparse
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from audiotag.files import replacing
from audiotag_plugins.features.convnet.mel import BANDS, PATCH_FRAMES
from audiotag_plugins.features.convnet.musicnn import TAG_COUNT

from .examples import MARGIN_FRAMES, STEP_DB, tone_curve
from .label import SHARD_EXAMPLES
from .student import Student
from .teachers import TEACHERS

BATCH, PAIRS = 96, 32  # so many of a batch are heard a second time, through a codec
STEADINESS, MTT_WEIGHT = 1.5, 0.7
LEARNING_RATE, WEIGHT_DECAY = 2e-3, 0.08
WARM_UP_STEPS, DECAY_SHARE = 60, 0.7
CHECKPOINT_STEPS = 250
SIZES = [TAG_COUNT + size for size in TEACHERS.values()]
OUTPUTS = sum(SIZES) + 1  # each teacher's answers, standardised; then the logit of "not music"
POWER_OF_BYTE = (10 ** ((np.arange(256) - 255) * STEP_DB / 10)).astype(np.float32)


def open_shards(work: Path) -> list[np.ndarray]:
    return [np.load(file, mmap_mode="r") for file in sorted(work.glob("shards/*.npy"))]


def draw_batch(shards: list[np.ndarray], rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """-> the examples, and the spectrum to hear of each. The last PAIRS repeat the first, but coded."""
    picks = zip(*rng.integers([[len(shards)], [SHARD_EXAMPLES]], size=(2, BATCH)), strict=True)
    examples = np.concatenate([shards[shard][row : row + 1] for shard, row in picks])
    uncoded = (examples["clean"] == examples["coded"]).all(axis=(1, 2))
    examples = examples[np.argsort(uncoded, kind="stable")]
    heard = np.concatenate([examples["clean"][:PAIRS], np.roll(examples["coded"], -PAIRS, axis=0)])
    return np.concatenate([examples, examples[:PAIRS]]), heard


def spectra(stored: np.ndarray, rng: np.random.Generator | None = None) -> Tensor:
    """Given `rng`, add what must not matter: a shift, a slight tone curve, hiss, lost treble."""
    patches = np.empty((len(stored), PATCH_FRAMES, BANDS), np.float32)
    for patch, spectrum in zip(patches, stored, strict=True):
        start = rng.integers(2 * MARGIN_FRAMES + 1) if rng else MARGIN_FRAMES
        POWER_OF_BYTE.take(spectrum[start : start + PATCH_FRAMES], out=patch, mode="clip")
        if rng:
            patch *= tone_curve(1, rng)
            if rng.random() < 0.05:
                hiss = rng.standard_exponential(patch.shape, np.float32) * tone_curve(4, rng)
                patch += hiss * (patch.mean() * 10 ** rng.uniform(-5.5, -3.5))
            if rng.random() < 0.15:  # from a resampler's roll-off down to 11 kHz audio
                edge = BANDS - 12 * rng.random() ** 2
                patch *= 10 ** -np.clip((np.arange(BANDS) - edge + 1) * rng.uniform(0.2, 2), 0, 6)
    return torch.from_numpy(patches)


def answers(examples: np.ndarray) -> Tensor:
    return torch.from_numpy(np.hstack([examples[name] for name in TEACHERS])).float()


def loss(outputs: Tensor, examples: np.ndarray, mean: Tensor, spread: Tensor) -> Tensor:
    not_music = torch.from_numpy(~examples["music"]).float()
    total = 2 * functional.binary_cross_entropy_with_logits(outputs[:, -1], not_music)
    truth = answers(examples)
    parts = (outputs[:, :-1], outputs[:, :-1] * spread + mean, (truth - mean) / spread, truth)
    for name, *columns in zip(TEACHERS, *(part.split(SIZES, 1) for part in parts), strict=True):
        answered = ~columns[-1][:, 0].isnan()
        guess, raw_guess, target, raw_target = (part[answered] for part in columns)
        errors = functional.smooth_l1_loss(guess, target, reduction="none", beta=2) * 4
        tags = functional.binary_cross_entropy_with_logits(
            raw_guess[:, :TAG_COUNT], raw_target[:, :TAG_COUNT].sigmoid(), reduction="none"
        )
        # The 200 values after the tags are musicnn's last hidden layer, which deserves more weight.
        each = 20 * tags.mean(1) + errors[:, : TAG_COUNT + 200].mean(1) + errors.mean(1)
        total = total + each.sum() / len(examples) * (MTT_WEIGHT if name.startswith("MTT") else 1)
    return total


def unsteadiness(outputs: Tensor) -> Tensor:
    """How far apart the two hearings of each pair are. The hidden layer could cheat by its scale."""
    return (outputs[:PAIRS, :-1] - outputs[-PAIRS:, :-1]).square().mean()


@torch.no_grad()
def agreement(student: Student, examples: np.ndarray) -> dict[str, float]:
    """Median correlation with each teacher's tag logits."""
    student.eval()
    guesses = torch.cat([student(batch)[1] for batch in spectra(examples["clean"]).split(32)])
    student.train()
    result = {}
    for name, guess in zip(TEACHERS, guesses[:, :-1].split(SIZES, 1), strict=True):
        rows = ~np.isnan(examples[name][:, 0])
        both = np.corrcoef(guess[rows, :TAG_COUNT].T, examples[name][rows, :TAG_COUNT].T)
        result[name] = round(float(np.median(both.diagonal(TAG_COUNT))), 4)
    return result


def as_matrix(weight: Tensor) -> Tensor:
    """A view, for the Muon optimiser, which takes only matrices."""
    return weight.movedim(1, -1).view(len(weight), -1)


def distil(work: Path, checkpoint: Path, steps: int) -> None:
    torch.manual_seed(0)
    student = Student(OUTPUTS).to(memory_format=torch.channels_last)
    inner = {n: p for n, p in student.named_parameters() if p.ndim > 1 and n != "outputs.weight"}
    matrices = [as_matrix(weight.detach()) for weight in inner.values()]
    optimisers = [
        torch.optim.Muon(matrices, weight_decay=WEIGHT_DECAY, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW([p for n, p in student.named_parameters() if n not in inner], fused=True),
    ]
    validation, *shards = open_shards(work)
    sample = answers(shards[0])
    mean = sample.nanmean(0)
    state = {"step": 0, "mean": mean, "spread": (sample - mean).square().nanmean(0).sqrt() + 0.02}
    if checkpoint.exists():
        state = torch.load(checkpoint)
        for part, saved in zip([student, *optimisers], state["parts"], strict=True):
            part.load_state_dict(saved)
    for step in range(state["step"] + 1, steps + 1):
        rng = np.random.default_rng([1, step])
        torch.manual_seed(step)
        examples, heard = draw_batch(shards, rng)
        with torch.autocast("cpu", torch.bfloat16):
            outputs = student(spectra(heard, rng))[1].float()
        student.zero_grad()
        error = loss(outputs, examples, state["mean"], state["spread"])
        (error + STEADINESS * unsteadiness(outputs)).backward()
        for matrix, weight in zip(matrices, inner.values(), strict=True):
            matrix.grad = as_matrix(weight.grad)
        rate = min(step / WARM_UP_STEPS, 1, (steps + 1 - step) / (DECAY_SHARE * steps))
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = LEARNING_RATE * rate
            optimiser.step()
        if step % CHECKPOINT_STEPS == 0 or step == steps:
            state |= {"step": step, "parts": [p.state_dict() for p in (student, *optimisers)]}
            with replacing(checkpoint) as file:
                torch.save(state, file)
            _, *shards = open_shards(work)  # labelling may still be adding some
            if step % (4 * CHECKPOINT_STEPS) == 0 or step == steps:
                print(step, len(shards), "shards", agreement(student, validation), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--checkpoint", type=Path, required=True)
    parser.add_argument("--steps", type=int, required=True)
    args = parser.parse_args()
    distil(args.work, args.checkpoint, args.steps)


if __name__ == "__main__":
    main()
