"""How often listening in windows gives the first genre that --whole gives. Usage: agreement.py FOLDER..."""

import sys
from pathlib import Path

from library import longest_tracks

import audiotag

tracks = {path: seconds for seconds, path in longest_tracks(list(map(Path, sys.argv[1:]))) if seconds >= 120}
windows, whole = (
    {
        result.path: result.genres[0].label if result.genres else None
        for result in audiotag.tag(tracks, whole=whole, album_agreement=False)
    }
    for whole in (False, True)
)
for_tuning = sorted(path for path, seconds in tracks.items() if seconds < 600)[::2]
for name, paths in {"all": set(tracks), "not used to tune the rule": set(tracks) - set(for_tuning)}.items():
    both = [path for path in paths if windows[path] and whole[path]]
    for what, group in (("tracks", paths), ("with a genre both ways", both)):
        print(f"{name}: {sum(windows[path] == whole[path] for path in group)} of {len(group)} {what} agree")
