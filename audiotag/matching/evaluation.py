"""Mean average precision and top-1 of a method on a dataset of samples.

Each split of such a dataset lists the originals as `train` and some queries as `test`. The default split
holds every query; any other is a part that is also scored on its own.
"""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np

from audiotag import options
from audiotag.analysis.analyzer import Analyzer, Ref
from audiotag.errors import AudiotagError, FileError, UsageError, log
from audiotag.learning.examples import load_corpus
from audiotag.learning.splits import deal_folds
from audiotag.learning.vectors import Lazy
from audiotag.matching.matcher import Matcher
from audiotag.matching.method import Method
from audiotag.matching.results import Match
from audiotag.plugin import Corpus, Progress, no_progress
from audiotag.retrieval import Shard

FOLDS = 10

Rankings = dict[str, Sequence[Match]]
"""Query -> its matches, best first."""


def average_precision(ranked: Sequence[str], relevant: Collection[str]) -> float:
    """An original that is relevant but not ranked counts as zero."""
    ranks = [rank for rank, original in enumerate(ranked, 1) if original in relevant]
    return sum(count / rank for count, rank in enumerate(ranks, 1)) / len(relevant)


def chance_average_precision(n_relevant: int, n_originals: int) -> float:
    """The expected average precision of a random order."""
    harmonic = float((1 / np.arange(1, n_originals + 1)).sum())
    return (harmonic + (n_relevant - 1) / max(n_originals - 1, 1) * (n_originals - harmonic)) / n_originals


def evaluate_matching(
    corpus: Corpus | str,
    data: str | os.PathLike[str] | None = None,
    *,
    dataset: str = "",
    features: Sequence[str] = (),
    models: Sequence[str] = (),
    summary: str | Sequence[str] | None = None,
    seed: int = 0,
    max_folds: int | None = None,
    jobs: int | None = None,
    cluster: str | None = None,
    progress: Progress = no_progress,
) -> list[dict[str, Any]]:
    """Score a loaded corpus, or the dataset of that name at `data`. -> a record a part, the overall one last.

    Encoders are fitted ten times, each without one fold of the originals and queries. That fold's queries
    are then ranked against all originals, and `map_std` is the deviation over the folds.
    `max_folds` scores only the first few.
    """
    method = Method.build(features, models, summary)
    if isinstance(corpus, str):
        dataset, corpus = options.split(corpus)[0], load_corpus(corpus, data, progress)
    if corpus.kind != "samples":
        raise UsageError(f"{dataset or 'this dataset'} has labels, not samples")
    paths = [str(track.path) for track in corpus.tracks]
    whole = corpus.splits[corpus.default_split]()
    originals = [paths[i] for i in whole.train]
    truth = {paths[i]: set(corpus.tracks[i].labels) for i in whole.test}

    if method.vectorizer:
        with Analyzer(method.features, jobs, cluster) as analyzer:
            ranked = _rank_by_vectors(method, originals, list(truth), analyzer, seed, progress)
            folds = list(islice(ranked, max_folds))
    else:
        with Matcher(originals, method, jobs=jobs, cluster=cluster, progress=progress) as matcher:
            results = list(matcher.search(truth, len(originals), progress))
        for problem in matcher.problems + [result.problem for result in results if result.problem]:
            _warn(problem)
        folds = [{result.query: result.matches for result in results}]
    rankings = {query: matches for fold in folds for query, matches in fold.items()}
    if max_folds is None:  # a query that could not be heard has found nothing
        rankings |= dict.fromkeys(truth.keys() - rankings.keys(), ())

    def record(name: str) -> dict[str, Any]:
        part = {paths[i]: rankings[paths[i]] for i in corpus.splits[name]().test if paths[i] in rankings}
        return {
            "dataset": dataset,
            "split": name,
            **_scores(part, truth, decides=method.retriever.impl.decides),
        }

    overall = record(corpus.default_split)
    chances = [chance_average_precision(len(found), len(originals)) for found in truth.values() if found]
    overall |= {"originals": len(originals), "chance_map": _mean(chances)}
    if len(folds) > 1:
        by_fold = [_scores(fold, truth, decides=False)["map"] for fold in folds]
        overall["map_std"] = round(float(np.std([score for score in by_fold if score is not None] or [0])), 4)
    return [*(record(name) for name in corpus.splits if name != corpus.default_split), overall]


def _warn(problem: FileError) -> None:
    log.warning(f"counted as never found: {problem}")


def _mean(values: Sequence[float]) -> float | None:
    return round(float(np.mean(values)), 4) if values else None


def _scores(rankings: Rankings, truth: Mapping[str, set[str]], *, decides: bool) -> dict[str, Any]:
    """`found` and `false_matches` are the shares of queries with a right, and a wrong, confident match."""
    ranked = {query: [match.original for match in rankings[query]] for query in rankings if truth[query]}
    scores = {
        "queries": len(rankings),
        "map": _mean([average_precision(order, truth[query]) for query, order in ranked.items()]),
        "top1": _mean([bool(truth[query].intersection(order[:1])) for query, order in ranked.items()]),
    }
    if decides:
        claimed = {query: {m.original for m in matches if m.confident} for query, matches in rankings.items()}
        scores["found"] = _mean([bool(claimed[query] & truth[query]) for query in ranked])
        scores["false_matches"] = _mean([bool(claimed[query] - truth[query]) for query in rankings])
    return scores


def _rank_by_vectors(
    method: Method,
    originals: Sequence[str],
    queries: Sequence[str],
    analyzer: Analyzer,
    seed: int,
    progress: Progress,
) -> Iterator[Rankings]:
    """The rankings of each fold; there is one fold unless encoders must be fitted."""
    vectorizer, retriever = method.vectorizer, method.retriever.impl
    assert vectorizer
    refs: list[Ref] = []
    for heard in analyzer.run(list(dict.fromkeys([*originals, *queries])), progress):
        if isinstance(heard, FileError):
            _warn(heard)
        else:
            refs.append(heard.ref)
    paths = np.array([ref.path for ref in refs], object)
    is_original, is_query = (
        np.array([path in group for path in paths], bool) for group in (set(originals), set(queries))
    )
    if not is_original.any() or not is_query.any():
        raise AudiotagError("no original or no query could be analysed")

    def tracks(chosen: Any) -> Lazy[Any]:
        return Lazy(analyzer.frames, [refs[i] for i in np.flatnonzero(chosen)])

    rng = np.random.default_rng(seed)
    classes = np.column_stack([is_query, ~is_query]).astype(np.float32)
    masks = deal_folds(classes, np.arange(len(refs)), FOLDS, rng) if vectorizer.encoders else [is_query]
    names = paths[is_original]
    for done, held_out in enumerate(masks):
        progress("Ranking", done, len(masks))
        if not (asked := held_out & is_query).any():
            continue
        fitted = vectorizer.fit(tracks(~held_out), rng)
        arrays = retriever.pack(list(fitted.vectors(tracks(is_original))))
        fold: Rankings = {}
        for query, vector in zip(paths[asked], fitted.vectors(tracks(asked)), strict=True):
            found = retriever.search([Shard(arrays, names != query)], vector, len(names))
            fold[query] = [Match(names[one.position], one.score, one.confident) for one in found]
        yield fold
