"""What a search returns."""

from dataclasses import dataclass
from typing import Any, Literal

from audiotag.errors import FileError, Skip
from audiotag.retrieval import Placement


@dataclass(frozen=True)
class Match:
    """An original, put forward for one query."""

    original: str
    score: float
    confident: bool
    placements: tuple[Placement, ...] = ()
    """Each excerpt of it that the query uses, the clearest first. Empty for "sounds like"."""

    def to_json(self) -> dict[str, Any]:
        samples = [
            {
                "query_start_s": round(placement.query_starts_s[0], 3),
                "original_start_s": round(placement.original_start_s, 3),
                "length_s": round(placement.length_s, 3),
                "semitones": round(placement.semitones, 3) + 0.0,
                "speed": round(placement.speed, 4),
                "query_starts_s": [round(start_s, 3) for start_s in placement.query_starts_s],
            }
            for placement in self.placements
        ]
        record = {"original": self.original, "score": round(self.score, 4), "confident": self.confident}
        return {**record, **samples[0], "other_samples": samples[1:]} if samples else record


@dataclass(frozen=True)
class Result:
    """The answer for one query."""

    query: str
    duration_s: float = 0.0
    matches: tuple[Match, ...] = ()
    """Best first, confident or not."""
    problem: FileError | None = None

    @property
    def status(self) -> Literal["ok", "skipped", "error"]:
        return "ok" if self.problem is None else "skipped" if isinstance(self.problem, Skip) else "error"

    @property
    def found(self) -> list[Match]:
        """The confident matches."""
        return [match for match in self.matches if match.confident]

    def to_json(self) -> dict[str, Any]:
        reason = {"reason": self.problem.reason} if self.problem else {}
        matches = [match.to_json() for match in self.matches]
        return {"query": self.query, "status": self.status, **reason, "matches": matches}
