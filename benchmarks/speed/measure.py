"""Times a whole process, its workers included."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

AUDIOTAG = Path(sys.executable).with_name("audiotag")
# A process inherits its parent's peak memory, so the parent must be a tiny one.
LAUNCHER = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
cost = time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024
print("", status, *cost, file=sys.stderr)
"""


class Cost(NamedTuple):
    wall_s: float
    cpu_s: float
    peak_mb: float
    """Of the largest single process."""
    stdout: str

    def __str__(self) -> str:
        return f"{self.wall_s:7.2f} s {self.cpu_s:7.2f} CPU-s {self.peak_mb:5.0f} MB"


def measure(*command: object, home: Path | str | None = None, keep_stdout: bool = False) -> Cost:
    """Without a `home`, the command starts with an empty cache. Linux only."""
    with tempfile.TemporaryDirectory() as empty:
        result = subprocess.run(
            [sys.executable, "-S", "-c", LAUNCHER, *map(str, command)],
            # An installed package has its bytecode, so a clone must be allowed to keep it.
            env={**os.environ, "AUDIOTAG_HOME": str(home or empty), "PYTHONDONTWRITEBYTECODE": ""},
            stdout=subprocess.PIPE if keep_stdout else subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
        )
    status, wall_s, cpu_s, peak_mb = map(float, result.stderr.split()[-4:])
    if status:
        sys.exit(f"{command} failed:\n{result.stderr[-2000:]}")
    return Cost(wall_s, cpu_s, peak_mb, result.stdout)
