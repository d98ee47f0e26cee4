"""Times a whole process, its workers included."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

AUDIOTAG = Path(sys.executable).with_name("audiotag")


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
    with tempfile.TemporaryDirectory() as empty, tempfile.TemporaryFile("w+") as out:
        with tempfile.TemporaryFile("w+") as errors:
            environment = {**os.environ, "AUDIOTAG_HOME": str(home or empty)}
            start = time.perf_counter()
            process = subprocess.Popen(list(map(str, command)), env=environment, stdout=out, stderr=errors)
            _, status, usage = os.wait4(process.pid, 0)
            wall_s = time.perf_counter() - start
            process.returncode = status
            if status:
                errors.seek(0)
                sys.exit(f"{command} failed:\n{errors.read()[-2000:]}")
        out.seek(0)
        stdout = out.read() if keep_stdout else ""
    return Cost(wall_s, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, stdout)


def median_of(runs: int, *command: object, home: Path | str | None = None) -> Cost:
    return sorted(measure(*command, home=home) for _ in range(runs))[runs // 2]
