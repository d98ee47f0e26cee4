"""Applying changes to a tag's raw entries, and taking them back. Nothing here touches a file."""

import hashlib
import json
from dataclasses import dataclass
from typing import NamedTuple, Self

from audiotag.metadata.containers.base import Container, Layout
from audiotag.metadata.dialects import Entry, values_of
from audiotag.metadata.policy import RECORD, Change
from audiotag.metadata.source import Unwritable


class Target(NamedTuple):
    """The tag that a file is to get."""

    entries: list[Entry]
    layout: Layout | None = None


@dataclass(frozen=True)
class Edit:
    """All that is needed to take one write back."""

    dialect: str
    changes: tuple[Change, ...]
    removed: tuple[tuple[int, str, bytes], ...]
    """(position, field, raw bytes) of each entry that the write replaced."""
    digest: str
    """Of all the old entries. It tells whether anything else in the tag has changed since."""
    was_empty: bool
    layout: Layout

    def to_json(self) -> str:
        removed = [(position, field, raw.hex()) for position, field, raw in self.removed]
        return json.dumps(vars(self) | {"removed": removed}, separators=(",", ":"))

    @classmethod
    def from_json(cls, text: str) -> Self:
        data = json.loads(text)
        data["changes"] = tuple(Change(field, tuple(old), tuple(new)) for field, old, new in data["changes"])
        data["removed"] = tuple((at, field, bytes.fromhex(raw)) for at, field, raw in data["removed"])
        return cls(**data)


def _digest(entries: list[Entry]) -> str:
    digest = hashlib.sha256()
    for entry in entries:
        digest.update(len(entry.raw).to_bytes(4))
        digest.update(entry.raw)
    return digest.hexdigest()[:32]


def _with_field(entries: list[Entry], field: str, new: list[Entry]) -> list[Entry]:
    """The entries with one field replaced where it stands, or else added at the end."""
    at = next((index for index, entry in enumerate(entries) if entry.field == field), len(entries))
    return entries[:at] + new + [entry for entry in entries[at:] if entry.field != field]


def apply(container: Container, changes: tuple[Change, ...]) -> tuple[Target, Edit]:
    """The tag with the changes made, and the record of how to unmake them."""
    old = entries = container.entries
    for field, _, values in changes:
        new = container.dialect.entries(field, values)
        if values_of(new, field) != values:
            raise Unwritable(f"{container.dialect.name} tags cannot hold the {field} {'; '.join(values)!r}")
        entries = _with_field(entries, field, new)
    fields = {change.field for change in changes}
    removed = tuple((at, entry.field, entry.raw) for at, entry in enumerate(old) if entry.field in fields)
    edit = Edit(
        container.dialect.name, changes, removed, _digest(old), not container.stored, container.layout
    )
    return Target(container.arranged(entries)), edit


def revert(container: Container, edit: Edit) -> tuple[Target | None, tuple[str, ...]]:
    """The tag with an edit taken back (None if there is nothing to do), and the fields edited since.

    Without the edit's own record in it, this may be another file, whose values are equal by chance.
    """
    current = {change.field: values_of(container.entries, change.field) for change in edit.changes}
    intact = [change for change in edit.changes if current[change.field] == change.new]
    edited = tuple(
        change.field for change in edit.changes if current[change.field] not in (change.old, change.new)
    )
    if not any(change.field == RECORD for change in intact):
        return None, edited
    entries, dialect = container.entries, container.dialect
    if dialect.name != edit.dialect:  # another program has converted the tag, so the old bytes no longer fit
        for field, old, _ in intact:
            entries = _with_field(entries, field, dialect.entries(field, old))
        return Target(container.arranged(entries)), edited

    entries = _restored(container, edit, {change.field for change in intact})
    if _digest(entries) == edit.digest:
        return Target([] if edit.was_empty else entries, edit.layout), edited
    return Target(container.arranged(entries)), edited


def _restored(container: Container, edit: Edit, fields: set[str]) -> list[Entry]:
    """The entries, with these fields as the edit found them."""
    entries = [entry for entry in container.entries if entry.field not in fields]
    for position, field, raw in edit.removed:
        if field in fields:
            entries.insert(position, container.dialect.decode(raw))
    return entries


def digest_before(container: Container, edit: Edit) -> str | None:
    """Equal to `edit.digest` if the whole tag is just as the edit left it. None if the edit is not in it."""
    if container.dialect.name != edit.dialect or any(
        values_of(container.entries, field) != new for field, _, new in edit.changes
    ):
        return None
    return _digest(_restored(container, edit, {change.field for change in edit.changes}))
