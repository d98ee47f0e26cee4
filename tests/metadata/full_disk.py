"""Write every container with 0, 4, 8... kB free on the small disk at argv[1], until all succeed."""

import os
import shutil
import sys
from pathlib import Path

from audiotag.errors import AudiotagError
from audiotag.metadata import Run, list_runs, undo
from metadata.samples import LABELS, REPLACE, TONES, written


def main(disk):
    music, filler = disk / "music", disk / "filler"
    music.mkdir()
    for suffix, data in TONES.items():
        (music / suffix).write_bytes(data)
    n_failures = 0
    for free_bytes in range(0, 2**20, 4096):
        filler.write_bytes(bytes(shutil.disk_usage(disk).free - free_bytes))
        done = set()
        try:
            with Run() as run:
                for suffix in TONES:
                    run.write(music / suffix, LABELS, REPLACE)
                    done.add(suffix)
        except AudiotagError as error:
            assert "disk" in str(error), error
            n_failures += 1
        filler.unlink()
        assert sorted(os.listdir(music)) == sorted(TONES)
        for suffix, data in TONES.items():
            assert (music / suffix).read_bytes() == (written(data)[0] if suffix in done else data)
        assert sum(run.n_files - run.n_undone for run in list_runs()) == len(done)
        if done:
            assert {outcome.status for outcome in undo()} == {"restored"}
        assert {suffix: (music / suffix).read_bytes() for suffix in TONES} == TONES
        if len(done) == len(TONES):
            break
    assert n_failures and len(done) == len(TONES)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
