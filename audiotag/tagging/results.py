"""What `tag` says about one file."""

from dataclasses import dataclass
from typing import Any, Literal

from audiotag.metadata import Change, Labels
from audiotag.tagging.choosing import Scored

Outcome = Literal["written", "to write", "unchanged", "unsure", "skipped", "failed"]


@dataclass(frozen=True)
class TagResult:
    """A file that was analysed but cannot be written is "skipped", and still has its labels."""

    path: str
    status: Literal["ok", "skipped", "error"] = "ok"
    reason: str = ""
    """Why it was skipped or failed, or why it has no labels."""
    genres: tuple[Scored, ...] = ()
    tags: tuple[Scored, ...] = ()
    existing_genres: tuple[str, ...] = ()
    """The user's own, from the file's tags."""
    changes: tuple[Change, ...] = ()
    """What was written or, if not `written`, what would be."""
    written: bool = False
    run: int | None = None
    """The run to undo, if it was written."""
    tagger: str = ""

    @property
    def outcome(self) -> Outcome:
        if self.status != "ok":
            return "skipped" if self.status == "skipped" else "failed"
        if self.changes:
            return "written" if self.written else "to write"
        return "unchanged" if self.genres or self.tags else "unsure"

    def labels(self, tagger: str) -> Labels:
        """Its labels, sorted into fields for the writer. `tagger` is what the file's record will say."""
        return Labels(
            genres=tuple(each.label for each in self.genres),
            moods=tuple(each.label for each in self.tags if each.kind == "mood"),
            others=tuple(each.label for each in self.tags if each.kind != "mood"),
            tagger=tagger,
        )

    def to_json(self) -> dict[str, Any]:
        return {
            "path": self.path,
            "status": self.status,
            **({"reason": self.reason} if self.reason else {}),
            "genres": [{"label": each.label, "score": round(each.score, 3)} for each in self.genres],
            "tags": [{"label": t.label, "score": round(t.score, 3), "kind": t.kind} for t in self.tags],
            "written": self.written,
            "changes": [change._asdict() for change in self.changes],
            "existing_genres": self.existing_genres,
            "tagger": self.tagger,
        }
