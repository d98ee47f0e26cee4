"""Reading tags, deciding what to change, and changing it without harm.

    policy.py     what a write would change (pure)
    reading.py    a file's tags, summed up
    editing.py    changes applied to, and taken back from, a tag's raw entries (pure)
    rewrite.py    the verified copy that replaces a file
    journal.py    the record that undo works from
    workspace.py  temporary files, and what killed runs leave behind
    runs.py       writing and undoing, step by step
    moved.py      the search for files that were moved after a run
    containers/   where the tag lies in each file format
    dialects/     how each kind of tag spells its fields

Importing this package loads neither a numerical library nor mutagen.
"""

from audiotag.metadata.journal import RunSummary
from audiotag.metadata.policy import FIELDS, Change, FileTags, Labels, Policy, plan
from audiotag.metadata.reading import read_tags
from audiotag.metadata.rewrite import refusal
from audiotag.metadata.runs import Run, Undone, list_runs, undo

__all__ = [
    "FIELDS",
    "Change",
    "FileTags",
    "Labels",
    "Policy",
    "Run",
    "RunSummary",
    "Undone",
    "list_runs",
    "plan",
    "read_tags",
    "refusal",
    "undo",
]
