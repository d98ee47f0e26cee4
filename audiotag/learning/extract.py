"""Features for use in other programs: the rows that a classifier would see, or the raw frames."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from audiotag import registry
from audiotag.analysis.analyzer import Analyzer
from audiotag.audio.scan import Paths, scan
from audiotag.errors import FileError, UsageError
from audiotag.learning.vectors import Segment, Vectorizer, join_frames
from audiotag.options import listed
from audiotag.plugin import FloatArray, Progress, no_progress


@dataclass(frozen=True)
class Extracted:
    """One file's values."""

    path: str
    rows: FloatArray
    """(n_segments, n_values), or (n_frames, size)."""


def extract(
    paths: Paths,
    *,
    features: Sequence[str],
    summary: str | Sequence[str] | None = None,
    segment: Segment = None,
    frames: bool = False,
    jobs: int | None = None,
    cluster: str | None = None,
    progress: Progress = no_progress,
) -> Iterator[Extracted | FileError]:
    """Hear every audio file under `paths` whole. A file that fails yields its error, and the rest go on."""
    plugins = [registry.feature(text) for text in listed(features)]
    if not plugins:
        raise UsageError("name a feature; `audiotag plugins` lists them")
    if frames and (summary or segment):
        raise UsageError("frames are not summarised: drop --summary and --segment")
    vectorizer = Vectorizer.build(plugins, summary, segment)
    found = list(scan(paths))
    yield from (item for item in found if isinstance(item, FileError))
    with Analyzer(plugins, jobs, cluster) as analyzer:
        for result in analyzer.run([item for item in found if isinstance(item, str)], progress):
            if isinstance(result, FileError):
                yield result
            elif not all(map(len, result.frames)):
                yield FileError(result.path, "it yields no frames")
            else:
                rows = join_frames(result.frames) if frames else vectorizer.rows([result.frames])[0]
                yield Extracted(result.path, rows)
