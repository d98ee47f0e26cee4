"""Stage 2: teach the student, on a GPU if there is one. Run it again to resume from the checkpoint."""

import argparse
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from . import lessons
from .examples import Batch, Examples
from .pool import Pool
from .student import Student
from .teachers import TEACHERS, Teacher

LEARNING_RATE, WEIGHT_DECAY = 4e-3, 0.08
WARM_UP_STEPS, DECAY_SHARE = 60, 0.7
CHECKPOINT_STEPS = 500
SAMPLE = 2048  # examples for the spread of the teachers' answers, and for validation
DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
TEACHER_BATCH = 512 if DEVICE.type == "cuda" else 4

Judge = Callable[[Batch], Tensor]


def panel(folder: Path) -> Judge:
    teachers = [Teacher.load(folder / name, DEVICE) for name in TEACHERS]
    return lambda batch: torch.cat(
        [torch.cat([teacher(part) for teacher in teachers], 1) for part in batch.judged.split(TEACHER_BATCH)]
    )


def as_matrix(weight: Tensor) -> Tensor:
    """A view, for the Muon optimiser, which takes only matrices."""
    return weight.movedim(1, -1).view(len(weight), -1)


class Learner:
    """The student and its optimisers: Muon for the inner layers, AdamW for the rest."""

    def __init__(self, student: Student) -> None:
        self.student = student.to(DEVICE, memory_format=torch.channels_last)
        inner = {n: p for n, p in student.named_parameters() if p.ndim > 1 and n != "outputs.weight"}
        self._matrices = {weight: as_matrix(weight.detach()) for weight in inner.values()}
        self._optimisers = [
            torch.optim.Muon(
                list(self._matrices.values()), weight_decay=WEIGHT_DECAY, adjust_lr_fn="match_rms_adamw"
            ),
            torch.optim.AdamW([p for n, p in student.named_parameters() if n not in inner], fused=True),
        ]
        self.parts = [student, *self._optimisers]

    def hear(self, batch: Batch) -> tuple[Tensor, Tensor]:
        with torch.autocast(DEVICE.type, torch.bfloat16):
            hidden, outputs = self.student(batch.heard)
        return hidden.float(), outputs.float()

    def learn(self, loss: Tensor, rate: float) -> None:
        self.student.zero_grad()
        loss.backward()
        for weight, matrix in self._matrices.items():
            matrix.grad = as_matrix(weight.grad)
        for optimiser in self._optimisers:
            optimiser.param_groups[0]["lr"] = LEARNING_RATE * rate
            optimiser.step()

    @torch.no_grad()
    def agreement(self, batch: Batch, answers: Tensor) -> dict[str, float]:
        self.student.eval()
        _, outputs = self.hear(batch)
        self.student.train()
        return lessons.agreement(outputs[batch.music], answers[batch.music])


def distil(pool: Pool, judge: Judge, checkpoint: Path, steps: int, batch_size: int) -> None:
    torch.manual_seed(0)
    examples, learner = Examples(pool, DEVICE), Learner(Student(lessons.OUTPUTS))
    validation = examples.validation(SAMPLE)
    expected = judge(validation)
    if checkpoint.exists():
        state = torch.load(checkpoint, DEVICE)
        for part, saved in zip(learner.parts, state["parts"], strict=True):
            part.load_state_dict(saved)
    else:
        batch = examples.training(SAMPLE, np.random.default_rng(0))
        spread, mean = torch.std_mean(judge(batch)[batch.music], 0)
        state = {"step": 0, "mean": mean, "spread": spread + 0.02}
    for step in range(state["step"] + 1, steps + 1):
        torch.manual_seed(step)
        batch = examples.training(batch_size, np.random.default_rng(step))
        loss = lessons.loss(learner.hear(batch)[1], batch, judge(batch), state["mean"], state["spread"])
        learner.learn(loss, min(step / WARM_UP_STEPS, 1, (steps + 1 - step) / (DECAY_SHARE * steps)))
        if step % CHECKPOINT_STEPS == 0 or step == steps:
            state |= {"step": step, "parts": [part.state_dict() for part in learner.parts]}
            torch.save(state, checkpoint.with_suffix(".partial"))
            checkpoint.with_suffix(".partial").replace(checkpoint)
            print(step, learner.agreement(validation, expected), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("work", "teachers", "checkpoint"):
        parser.add_argument(f"--{name}", type=Path, required=True)
    for name in ("steps", "batch"):
        parser.add_argument(f"--{name}", type=int, required=True)
    args = parser.parse_args()
    distil(Pool.open(args.work), panel(args.teachers), args.checkpoint, args.steps, args.batch)


if __name__ == "__main__":
    main()
