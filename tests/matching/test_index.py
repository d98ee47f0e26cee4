"""The index's life cycle."""

import logging
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from audiotag.errors import FileError
from audiotag.learning import archive
from audiotag.matching import Matcher, match
from audiotag.matching.index import index_folder, shards_to_merge
from audiotag.matching.method import Method
from audiotag.matching.store import Store, StoredShard, open_shard
from audiotag.plugin import Shard
from matching.synthesis import RATE_HZ, tune


def found(query, originals, **options):
    (result,) = match(query, originals, jobs=1, **options)
    return [Path(one.original).name for one in result.found]


def folder_of(originals):
    return index_folder(str(originals.resolve()), Method.build())


def shards_of(originals):
    return {path.name for path in folder_of(originals).glob("shard-*")}


def test_only_what_changed_is_heard_again(originals, query, write_audio, caplog):
    caplog.set_level(logging.INFO, "audiotag")
    names = sorted(originals.iterdir())
    assert found(query, originals) == ["1.wav"]
    assert sorted(originals.iterdir()) == names
    first = shards_of(originals)

    (originals / "1.wav").rename(originals / "renamed.wav")
    assert found(query, originals) == ["renamed.wav"]
    assert shards_of(originals) == first

    write_audio(originals / "renamed.wav", tune(7), RATE_HZ)
    assert found(query, originals) == []
    write_audio(originals / "deeper" / "again.flac", tune(1), RATE_HZ)
    (originals / "0.wav").unlink()
    assert found(query, originals) == ["again.flac"]
    assert len(shards_of(originals)) == 1
    assert caplog.messages == [
        f"Index: {a} added, {d} dropped, 3 in all" for a, d in [(3, 0), (1, 1), (1, 1)]
    ]


def test_a_query_is_not_its_own_match_but_its_copy_is(originals, monkeypatch):
    monkeypatch.chdir(originals)
    assert found("2.wav", originals) == []
    shutil.copy("2.wav", "copy.wav")
    assert found("2.wav", originals) == ["copy.wav"]


KILLED_RUN = """
import os, sys
from audiotag.matching import Matcher, index, store
index.CHECKPOINT_S, commit, commits = 0, store.Store.commit, []
def die_before_the_third(self, manifest):
    commits.append(1)
    os._exit(9) if len(commits) == 3 else commit(self, manifest)
store.Store.commit = die_before_the_third
Matcher(sys.argv[1], jobs=1)
"""


def test_a_killed_run_is_resumed_and_tidied(originals, query, caplog):
    caplog.set_level(logging.INFO, "audiotag")
    assert subprocess.run([sys.executable, "-c", KILLED_RUN, originals]).returncode == 9
    assert len(shards_of(originals)) == 3
    assert found(query, originals) == ["1.wav"]
    assert caplog.messages == ["Index: 1 added, 0 dropped, 3 in all"]
    assert len(shards_of(originals)) == 1


def test_two_first_runs_at_once(originals, query, cli):
    with ThreadPoolExecutor(2) as pool:
        runs = list(pool.map(lambda _: cli("match", query, "--index", originals, "-j1"), range(2)))
    assert all("1.wav" in run.stdout for run in runs)
    assert sum("3 added" in run.stderr for run in runs) == 1


def test_a_run_keeps_its_shards_while_another_rewrites_them(originals, query, write_audio):
    with Matcher(originals, jobs=1) as earlier:
        write_audio(originals / "3.wav", tune(3), RATE_HZ)
        Matcher(originals, jobs=1).__exit__()
        (result,) = earlier.search([str(query)])
    assert [Path(one.original).name for one in result.found] == ["1.wav"]
    Matcher(originals, jobs=1).__exit__()
    assert len(shards_of(originals)) == 1


@pytest.mark.parametrize("pattern", ["manifest.zip", "shard-*/codes.npy"])
def test_a_damaged_index_is_built_again(originals, query, pattern, caplog):
    Matcher(originals, jobs=1).__exit__()
    (victim,) = folder_of(originals).glob(pattern)
    victim.write_bytes(victim.read_bytes()[:200])
    assert found(query, originals) == ["1.wav"]
    assert "damaged" in caplog.text


def test_a_newer_index_is_refused_and_left_alone(originals, query):
    folder_of(originals).mkdir()
    archive.write(folder_of(originals) / "manifest.zip", {"format": 2})
    with pytest.raises(FileError, match="newer audiotag"):
        found(query, originals)
    assert archive.read(folder_of(originals) / "manifest.zip") == {"format": 2}


def test_a_version_1_index_still_answers(tmp_path):
    """The fixture holds the first 3 s of tune 0, then of tune 1."""
    folder = shutil.copytree(Path(__file__).parent / "index-v1", tmp_path / "index")
    store, method = Store(folder), Method.build()
    with store.updating() as manifest:
        shard = Shard(open_shard(folder, manifest.shards[0]), np.ones(2, bool))
    best = method.retriever.impl.search([shard], tune(1, 2, start_s=1, semitones=1), 1)[0]
    store.close()
    assert (best.position, best.confident) == (1, True)
    assert best.placements[0].original_start_s == pytest.approx(1, abs=0.2)
    assert index_folder("/music", method).name == "music-align-c6106f846cd672c7"


def test_an_emptied_folder_does_not_cost_the_index(originals, query, tmp_path):
    Matcher(originals, jobs=1).__exit__()
    before = shards_of(originals)
    originals.rename(tmp_path / "unmounted")
    originals.mkdir()
    with pytest.raises(FileError, match="no audio files"):
        found(query, originals)
    assert shards_of(originals) == before


@given(st.lists(st.tuples(st.floats(1e-6, 0.3), st.booleans()), min_size=1, max_size=40))
def test_merging_ends_with_few_shards_and_none_too_full(tracks):
    shards = [StoredShard(str(i), [], [str(i)], [load]) for i, (load, _) in enumerate(tracks)]
    alive = {str(i) for i, (_, lives) in enumerate(tracks) if lives}
    for _ in range(2 * len(tracks)):
        group = shards_to_merge(shards, alive)
        kept = [i for shard in group for i in shard.audio_ids if i in alive]
        shards = [shard for shard in shards if shard not in group]
        shards += [StoredShard("+".join(kept), [], kept, [tracks[int(i)][0] for i in kept])] * bool(kept)
    assert not shards_to_merge(shards, alive)
    assert sorted(i for shard in shards for i in shard.audio_ids) == sorted(alive)
    assert all(sum(shard.loads) <= 1 + 1e-9 for shard in shards)
    assert len(shards) <= 9 + 2 * sum(sum(shard.loads) for shard in shards)


def test_one_new_track_does_not_rewrite_a_large_shard():
    shards = [StoredShard("old", [], ["a"], [0.5]), StoredShard("new", [], ["b"], [0.001])]
    assert shards_to_merge(shards, {"a", "b"}) == []
