"""One run of `tag`: scan, listen, let albums agree, choose labels, plan the changes, write them."""

import collections
import os
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from audiotag.analysis.analyzer import Analysis, Analyzer
from audiotag.analysis.listening import MAX_WINDOWS
from audiotag.audio.scan import Paths, as_list, scan
from audiotag.errors import FileError, Skip, too_short
from audiotag.learning.tagger import Tagger, load_tagger
from audiotag.metadata import FIELDS, Policy, plan, refusal
from audiotag.metadata.policy import Existing
from audiotag.options import listed
from audiotag.plugin import Progress, no_progress
from audiotag.tagging import albums, library
from audiotag.tagging.choosing import Choice, Chooser
from audiotag.tagging.library import File
from audiotag.tagging.results import TagResult
from audiotag.tagging.stopping import stopping_rule
from audiotag.tagging.writing import Job, Planned, refused, write_all

SHORTEST_S = 3
"""Some features need only one frame, but no tagger can judge a blip."""


def tag(
    paths: Paths,
    *,
    write_tags: bool = False,
    tagger: Tagger | str | os.PathLike[str] | None = None,
    existing: Existing = "keep",
    fields: Sequence[str] = FIELDS,
    single_value: bool = False,
    threshold: float | None = None,
    max_genres: int = 2,
    max_tags: int | None = None,
    rename: Mapping[str, str] | None = None,
    block: Iterable[str] = (),
    skip_folders: Sequence[str] = (),
    album_agreement: bool = True,
    whole: bool = False,
    jobs: int | None = None,
    cluster: str | None = None,
    progress: Progress = no_progress,
) -> Generator[TagResult]:
    """Label every audio file under `paths`. The work, writes included, happens as the result is iterated.

    A bad file yields a result with status "error", and the rest go on. The options are those of
    `audiotag tag`; `threshold` replaces the tagger's own, per-label thresholds.
    """
    roots = as_list(paths)
    policy = Policy(existing, tuple(listed(fields)), single_value, max_genres)
    model = tagger if isinstance(tagger, Tagger) else load_tagger(tagger)
    chooser = Chooser(
        model, threshold=threshold, max_genres=max_genres, max_tags=max_tags, rename=rename, block=block
    )

    def results() -> Generator[TagResult]:
        with Analyzer(
            model.features, jobs, cluster, None if whole else MAX_WINDOWS, stopping_rule(chooser)
        ) as analyzer:
            found: list[str] = []
            for item in scan(roots, skip_folders=listed(skip_folders)):
                progress("Scanning", len(found), 0)
                if isinstance(item, FileError):
                    yield refused(TagResult(item.path, tagger=model.name), item)
                else:
                    found.append(item)
            groups = (
                library.by_album(found, analyzer.cache, progress) if album_agreement else library.alone(found)
            )
            heard = _listen(groups, analyzer, lambda done: progress("Listening", done, len(found)))
            planned = (each for album in heard for each in _plan_album(album, chooser, policy))
            if write_tags:
                description = " ".join(["tag", *map(os.path.abspath, roots[:3]), "…" * (len(roots) > 3)])
                yield from write_all(planned, policy, analyzer, description.strip())
            else:
                yield from (result for result, _ in planned)

    return results()


Heard = tuple[File, Analysis] | FileError


def _listen(
    groups: Iterable[list[str]], analyzer: Analyzer, count: Callable[[int], None]
) -> Iterator[list[Heard]]:
    """Each group's files with their analyses. The analyzer works ahead, across groups."""
    started: collections.deque[tuple[File | FileError, bool]] = collections.deque()

    def paths() -> Iterator[str]:
        for group in groups:
            for path in group:
                started.append((library.inspect(path, analyzer.cache), path is group[-1]))
                yield path

    album: list[Heard] = []
    for done, analysis in enumerate(analyzer.run(paths()), 1):
        count(done)
        file, ends_album = started.popleft()
        if isinstance(analysis, FileError):
            album.append(analysis)
        else:
            album.append(file if isinstance(file, FileError) else (file, analysis))
        if ends_album:
            yield album
            album = []


def _unless_too_short(heard: Heard) -> Heard:
    if isinstance(heard, FileError) or heard[1].duration_s >= SHORTEST_S:
        return heard
    return too_short(heard[0].path, heard[1].duration_s, SHORTEST_S)


def _plan_album(album: list[Heard], chooser: Chooser, policy: Policy) -> Iterator[Planned]:
    tagger = chooser.tagger
    album = [_unless_too_short(heard) for heard in album]
    scores = tagger.predict([heard[1].frames for heard in album if not isinstance(heard, FileError)])
    if len(scores) > 1:
        music_genres = np.ix_(~chooser.is_vetoed(scores), chooser.is_genre)
        scores[music_genres] = albums.agree(scores[music_genres])
    choices = map(chooser.choose, scores)
    for heard in album:
        if isinstance(heard, FileError):
            yield refused(TagResult(heard.path, tagger=tagger.name), heard), None
        else:
            yield _plan_file(*heard, next(choices), tagger, policy)


def _plan_file(file: File, analysis: Analysis, choice: Choice, tagger: Tagger, policy: Policy) -> Planned:
    result = TagResult(
        file.path,
        reason=f"sounds like {choice.veto.lower()}" if choice.veto else "",
        genres=choice.genres,
        tags=choice.tags,
        existing_genres=file.tags.user_genres,
        tagger=tagger.name,
    )
    labels = result.labels(f"{tagger.name} {tagger.identity}")
    result = replace(result, changes=plan(file.tags, labels, policy))
    if obstacle := file.tags.unwritable or (result.changes and refusal(file.stat, file.path)):
        return refused(result, Skip(file.path, obstacle)), None
    return result, Job(file, analysis, labels) if result.changes else None
