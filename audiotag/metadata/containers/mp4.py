"""MP4: the item list at moov/udta/meta/ilst. When moov grows, the offsets of the audio after it grow too."""

import struct
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from audiotag.metadata.containers.base import Container, Layout, fit_padding
from audiotag.metadata.dialects import Entry
from audiotag.metadata.dialects.itunes import ITUNES, Atom, atom_header, join_atoms, split_atoms
from audiotag.metadata.source import Piece, Source, Unwritable, big, check_count, require

_PATH = (b"udta", b"meta", b"ilst")
_NEW_BODIES = (b"", bytes(4) + bytes(Atom(b"hdlr", bytes(8) + b"mdirappl" + bytes(9))), b"")
_TRACK_PARENTS = (b"moov", b"trak", b"mdia", b"minf", b"stbl")
_OFFSET_TABLES = {b"stco": "I", b"co64": "Q"}
_NO_PADDING = -1
_PART = "MP4 index"


def _children(atom: Atom) -> tuple[bytes, list[Atom], bytes]:
    """(version and flags, children, trailing bytes). QuickTime's `meta` has no version."""
    start = 4 if atom.kind == b"meta" and atom.body[4:8] != b"hdlr" else 0
    return atom.body[:start], *split_atoms(atom.body[start:])


def _route(atom: Atom, path: tuple[bytes, ...]) -> list[int]:
    """The child indices that lead furthest along a path of kinds."""
    children = _children(atom)[1] if path else []
    routes = [[i, *_route(child, path[1:])] for i, child in enumerate(children) if child.kind == path[0]]
    return max(routes, key=len, default=[])


def _track_atoms(atom: Atom, depth: int = 0) -> Iterator[Atom]:
    yield atom
    if _TRACK_PARENTS[depth : depth + 1] == (atom.kind,):
        for child in _children(atom)[1]:
            yield from _track_atoms(child, depth + 1)


def _map_offsets(atom: Atom, move: Callable[[int], int], depth: int = 0) -> Atom:
    """The atom with every chunk offset beneath it passed through `move`."""
    if _TRACK_PARENTS[depth : depth + 1] == (atom.kind,):
        _, children, tail = _children(atom)
        return replace(
            atom, body=join_atoms(_map_offsets(child, move, depth + 1) for child in children) + tail
        )
    if atom.kind not in _OFFSET_TABLES:
        return atom
    try:
        table = struct.Struct(f">{big(atom.body, 4)}{_OFFSET_TABLES[atom.kind]}")
        offsets = table.pack(*map(move, table.unpack_from(atom.body, 8)))
    except struct.error as error:
        raise Unwritable("its table of audio offsets is damaged or would overflow") from error
    return replace(atom, body=atom.body[:8] + offsets + atom.body[8 + table.size :])


class Mp4(Container):
    """Layout: [how many of udta, meta and ilst exist, size of the `free` atom after ilst or -1]."""

    dialect = ITUNES

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        top = self._top_level()
        indexes = [(head, span) for kind, head, span in top if kind == b"moov"]
        require(len(indexes) == 1, _PART)
        head, self.span = indexes[0]
        self.moov = Atom(b"moov", self._body(head, self.span), wide=head == 16)
        if any(self._pins_offsets(kind, head, span) for kind, head, span in top):
            self.obstacle = "it is a fragmented MP4 whose audio is found by absolute offsets"
        for atom in _track_atoms(self.moov):
            if atom.kind == b"saio" or (atom.kind == b"dinf" and _refers_outside(atom)):
                self.obstacle = "its audio is encrypted or lies in another file"

        self.route = _route(self.moov, _PATH)
        atom, siblings = self.moov, []
        for index in self.route:
            siblings = _children(atom)[1]
            atom = siblings[index]
        self.padding = _NO_PADDING
        if atom.kind == b"ilst":
            self.stored = [ITUNES.decode(bytes(item)) for item in _children(atom)[1]]
            after = siblings[self.route[-1] + 1 :]
            if after and after[0].kind == b"free":
                self.padding = len(after[0].body)
        if len(self.route) >= 2:
            in_meta = siblings if atom.kind == b"ilst" else _children(atom)[1]
            if any(child.kind == b"hdlr" and child.body[8:12] != b"mdir" for child in in_meta):
                self.obstacle = "its metadata is not of the iTunes kind"
        self.layout = [len(self.route), self.padding]

    def _top_level(self) -> list[tuple[bytes, int, range]]:
        """(kind, bytes in the header, span) of each atom. The last may be cut off, or not be an atom."""
        atoms: list[tuple[bytes, int, range]] = []
        at = 0
        while at + 8 <= self.source.size:
            kind, head, size = atom_header(self.source.peek(at, 16))
            atoms.append((kind, head, range(at, at := at + size if size >= head else self.source.size)))
            check_count(atoms)
        return atoms

    def _body(self, head: int, span: range) -> bytes:
        return self.source.read(span.start + head, span.stop - span.start - head, _PART)

    def _pins_offsets(self, kind: bytes, head: int, span: range) -> bool:
        """Whether a top-level atom holds file offsets, which only moov's are moved."""
        if kind != b"moof":
            return kind in (b"mfra", b"meta") or (kind == b"sidx" and span.start < self.span.start)
        tracks = (atom for atom in split_atoms(self._body(head, span))[0] if atom.kind == b"traf")
        return any(a.kind == b"tfhd" and big(a.body) & 1 for track in tracks for a in _children(track)[1])

    def _rebuilt(self, atom: Atom, level: int, items: bytes, layout: Layout) -> Atom:
        """An atom on the way to ilst, with these items at the end and `layout[0]` levels in all."""
        prefix, children, tail = _children(atom)
        if level == len(_PATH):
            return replace(atom, body=items + tail)
        depth, padding = layout
        exists = level < len(self.route)
        index = self.route[level] if exists else len(children)
        child = children[index] if exists else Atom(_PATH[level], _NEW_BODIES[level])
        n_old, new = int(exists), []
        if level < depth:
            new.append(self._rebuilt(child, level + 1, items, layout))
        if child.kind == b"ilst":
            n_old += self.padding != _NO_PADDING
            new += [] if padding == _NO_PADDING else [Atom(b"free", bytes(padding))]
        children[index : index + n_old] = new
        return replace(atom, body=prefix + join_atoms(children) + tail)

    def _moved(self, moov: Atom, shift: int) -> bytes:
        def move(offset: int) -> int:
            require(offset not in self.span, _PART)
            return offset + shift if offset >= self.span.stop else offset

        return bytes(_map_offsets(moov, move))

    def render(self, entries: list[Entry], layout: Layout | None = None) -> list[Piece]:
        items = b"".join(entry.raw for entry in entries)
        if layout is None or (layout[0] < len(_PATH) and not self._only_holds_tag(layout[0])):
            growth = len(items) - sum(len(entry.raw) for entry in self.stored)
            layout = [len(_PATH), fit_padding(self.padding, growth)]
        moov = self._rebuilt(self.moov, 0, items, layout)
        moved = self._moved(moov, len(bytes(moov)) - len(self.span))
        return [range(self.span.start), moved, range(self.span.stop, self.source.size)]

    def _only_holds_tag(self, depth: int) -> bool:
        """Whether the levels below `depth`, which a write created, can go without losing anything."""
        return self._bare(self._rebuilt(self.moov, 0, b"", [depth, _NO_PADDING])) == self._bare(
            self._emptied()
        )

    def _emptied(self) -> Atom:
        return self._rebuilt(self.moov, 0, b"", [len(_PATH), _NO_PADDING])

    def _bare(self, atom: Atom, level: int = 0) -> Atom:
        """The atom without those levels of the way to ilst that hold nothing."""
        if level == len(_PATH):
            return atom
        prefix, children, tail = _children(atom)
        children = [self._bare(c, level + 1) if c.kind == _PATH[level] else c for c in children]
        hollow = Atom(_PATH[level], _NEW_BODIES[level])
        return replace(atom, body=prefix + join_atoms(c for c in children if c != hollow) + tail)

    def untouched(self) -> list[Piece]:
        # With offsets counted as if moov took no room, equal tables point at equal audio.
        moov = self._moved(self._bare(self._emptied()), -len(self.span))
        return [range(self.span.start), moov, range(self.span.stop, self.source.size)]

    def tags_by_mutagen(self) -> Any:
        from mutagen.mp4 import MP4

        return MP4(self.source.file).tags


def _refers_outside(dinf: Atom) -> bool:
    references = (ref for a in _children(dinf)[1] if a.kind == b"dref" for ref in split_atoms(a.body[8:])[0])
    return any(not big(reference.body) & 1 for reference in references)
