"""How often listening in windows gives the first genre that --whole gives. Usage: agreement.py FOLDER..."""

import sys
from pathlib import Path

from library import longest_tracks

import audiotag

SHORTEST_S = 120

paths = [path for seconds, path in longest_tracks(list(map(Path, sys.argv[1:]))) if seconds >= SHORTEST_S]
windows, whole = (
    [r.genres[0].label if r.genres else None for r in audiotag.tag(paths, whole=whole, album_agreement=False)]
    for whole in (False, True)
)
pairs = list(zip(windows, whole, strict=True))
both = [(a, b) for a, b in pairs if a and b]
print(
    f"{len(pairs)} tracks: {sum(a == b for a, b in pairs) / len(pairs):.1%} agree, no answer being an answer"
)
print(f"{len(both)} with a genre both ways: {sum(a == b for a, b in both) / len(both):.1%} agree")
