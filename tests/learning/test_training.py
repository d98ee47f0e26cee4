"""`train`, `evaluate` and `taggers`, from audio to labels."""

import csv
import io
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import audiotag
from audiotag import AudiotagError, UsageError
from audiotag.learning import archive, evaluation
from audiotag.learning.examples import load_corpus
from audiotag.plugin import Split, no_progress

SMALL = {"features": ["lm:bands=8"], "summary": "m", "jobs": 1}
SMALL_OPTIONS = ("--feature", "lm:bands=8", "--summary", "m", "--jobs", 1)


def test_train_then_tag_as_it_says(cli, music, unheard):
    trained = cli("train", "--dataset", "folder", "--data", music, *SMALL_OPTIONS)
    assert "audiotag tag PATH --tagger folder\n" in trained.stdout
    tagged = cli("tag", unheard, "--tagger", "folder", "--format", "json").json
    assert [[genre["label"] for genre in file["genres"]] for file in tagged] == [
        [name] for name in ("High", "High", "Low", "Low", "Middle", "Middle")
    ]
    default, mine = cli("taggers", "--format", "json").json
    assert (default["name"], mine["name"], mine["labels"]) == ("default", "folder", ["High", "Low", "Middle"])
    assert "--feature lm:bands=8 --summary m" in cli("taggers").stdout
    assert cli("taggers", "folder", "--format", "json").json[0] == {
        "label": "High",
        "kind": "genre",
        "threshold": 0.6,
    }


@pytest.mark.parametrize(
    "recipe",
    [
        {"features": ["mfcc"], "summary": "m8,c4", "segment": 1, "models": ["svm"]},
        {"features": ["gfcc", "lm:bands=8"], "models": ["kmeans:words=6", "lda:topics=3"]},
        {"features": ["gfcc"], "models": ["gaussian-lda:topics=3", "logistic"]},
    ],
)
def test_a_saved_chain_labels_new_music(music, unheard, recipe):
    audiotag.train("folder", music, jobs=1, **recipe)
    result = audiotag.evaluate("folder", unheard, tagger="folder", jobs=1)
    assert (result.split, result.scores["accuracy"], result.scores["precision"]) == ("all", 1, 1)


def genres(results):
    return [[genre["label"] for genre in result.to_json().get("genres", [])] for result in results]


def test_the_default_recipe_embeds_its_network_and_is_not_vetoed_on_its_own_noises(music, unheard):
    training = audiotag.train("folder", music, jobs=1)
    code = "import sys, audiotag; audiotag.load_tagger('folder'); assert 'onnxruntime' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
    assert archive.read(training.path)["features"][0]["files"]
    assert genres(audiotag.tag([unheard / "Middle"], jobs=1)) == [[], []]
    assert genres(audiotag.tag([unheard / "Middle"], tagger="folder", jobs=1)) == [["Middle"], ["Middle"]]


def test_a_tagger_of_music_keeps_silent_on_noise(shared, unheard, tmp_path):
    for genre in ("classical", "metal"):
        (tmp_path / genre).mkdir()
        for clip in sorted((shared / "gtzan" / "genres" / genre).iterdir())[::20]:
            shutil.copy(clip, tmp_path / genre)
    tagger = audiotag.train("folder", tmp_path, guard=False, jobs=1).tagger
    paths = [shared / "gtzan" / "genres" / "metal" / "metal.00050.mp3", unheard / "Middle"]
    assert genres(audiotag.tag(paths, tagger=tagger, threshold=0.5, jobs=1)) == [["metal"], [], []]
    unguarded = replace(tagger, heads=tagger.heads[:1])
    assert all(genres(audiotag.tag(paths, tagger=unguarded, threshold=0.5, jobs=1)))


def test_a_taken_name_gets_a_number(music):
    def train(**options):
        return audiotag.train("folder", music, **SMALL, **options)

    first = train(name="mine")
    saved = first.path.read_bytes()
    assert train(name="Mine", seed=1).tagger.name == "Mine-2"
    assert train(name="default").tagger.name == "default-2"
    assert first.path.read_bytes() == saved
    assert train(name="mine", overwrite=True).path.read_bytes() == saved  # the same seed, the same file
    train(name="mine", overwrite=True, kind="mood")
    assert {label.kind for label in audiotag.load_tagger("mine").heads[0].labels} == {"mood"}
    with pytest.raises(UsageError, match="cannot be replaced"):
        train(name="default", overwrite=True)
    with pytest.raises(UsageError, match="a tagger's name"):
        train(name="../mine")


def test_a_broken_file_costs_only_itself(cli, music, tmp_path):
    folder = shutil.copytree(music, tmp_path / "music")
    (folder / "Low" / "broken.mp3").write_text("not audio")
    result = cli("train", "--dataset", "folder", "--data", folder, *SMALL_OPTIONS, "--format", "json", code=1)
    assert "broken.mp3" in result.stderr
    assert result.json[0]["tracks"] == 30 and audiotag.load_tagger("folder")


@pytest.mark.parametrize("run", [audiotag.train, audiotag.evaluate])
@pytest.mark.parametrize("others", [[], ["a.mp3", "b.mp3"]])
def test_one_class_is_refused_also_if_the_other_is_unreadable(music, tmp_path, home, run, others):
    shutil.copytree(music / "Low", tmp_path / "Low")
    (tmp_path / "High").mkdir()
    for name in others:
        (tmp_path / "High" / name).write_text("not audio")
    with pytest.raises(AudiotagError, match=r"only one class \(Low\)"):
        run("folder", tmp_path, **SMALL)
    assert not list(home.rglob("*.tagger"))


@pytest.mark.parametrize(
    ("options", "code", "message"),
    [
        (["--dataset", "gtzam"], 2, "did you mean 'gtzan'"),
        (["--dataset", "folder"], 2, "needs --data"),
        (["--dataset", "folder", "--data", "nowhere"], 1, "nowhere: no such file"),
        (["--dataset", "folder", "--segment", "long"], 2, "number of seconds or 'track'"),
        (["--dataset", "folder", "--model", "svm:cost=1"], 2, "no option 'cost'"),
    ],
)
def test_a_wrong_command_gets_a_clear_error(cli, options, code, message):
    assert message in cli("train", *options, code=code).stderr


def test_evaluate_prints_each_format_and_a_page(cli, music, tmp_path):
    folder = shutil.copytree(music, tmp_path / "music")
    (folder / "Low").rename(folder / "=[b]&lt")
    command = ("evaluate", "--dataset", "folder", "--data", folder, *SMALL_OPTIONS)
    *parts, overall = cli(*command, "--format", "json").json
    assert [part.get("fold", part.get("label")) for part in parts] == [
        *range(1, 11),
        "=[b]&lt",
        "High",
        "Middle",
    ]
    assert (overall["dataset"], overall["split"], overall["accuracy"]) == ("folder", "10fold", 1)
    assert overall["confusion"] == (10 * np.eye(3)).tolist()
    rows = list(csv.DictReader(io.StringIO(cli(*command, "--format", "csv").stdout)))
    assert (rows[10]["label"], rows[-1]["accuracy"]) == ("'=[b]&lt", "1.0")
    table = cli(*command, "--report", tmp_path / "page.html").stdout
    assert "=[b]&lt" in table and "100.0% ± 0.0%" in table
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert page.count("<svg") == 6 and "Confusion matrix" in page
    assert "=[b]&amp;lt" in page and "=[b]&lt" not in page


def test_a_tagger_is_not_tested_on_its_training_tracks(music, unheard, tmp_path):
    audiotag.train("folder", music, **SMALL)
    folder = shutil.copytree(music, tmp_path / "renamed")
    with pytest.raises(AudiotagError, match="trained on every one"):
        audiotag.evaluate("folder", folder, tagger="folder", jobs=1)
    shutil.copytree(unheard, folder, dirs_exist_ok=True)
    assert len(audiotag.evaluate("folder", folder, tagger="folder", jobs=1).pooled.targets) == 6


def test_a_tagger_is_not_tested_on_another_copy_of_a_published_set(music, unheard):
    tagger = replace(audiotag.train("folder", music, **SMALL).tagger, info={"published_datasets": ["gtzan"]})
    with pytest.raises(UsageError, match="learnt from gtzan"):
        audiotag.evaluate("gtzan", unheard, tagger=tagger, jobs=1)
    assert audiotag.evaluate("folder", unheard, tagger=tagger, jobs=1).scores["accuracy"] == 1


@pytest.fixture(scope="module")
def meaningless(tmp_path_factory, write_audio):
    """Forty noises with their own colours, each three times, under labels that the audio does not predict."""
    folder, rng = tmp_path_factory.mktemp("meaningless"), np.random.default_rng(0)
    for number in range(40):
        audio = np.convolve(rng.normal(size=24_000), rng.normal(size=64) / 50)
        for copy in range(3):
            write_audio(folder / "ab"[number % 2] / f"{number}-{copy}.wav", audio, 8000)
    return folder


def test_neither_segments_nor_copies_leak(meaningless, caplog):
    recipe = {
        "features": ["lm:bands=64"],
        "summary": "m",
        "segment": 1,
        "models": ["svm:c=100,gamma=2"],
        "jobs": 1,
    }
    assert audiotag.evaluate("folder", meaningless, **recipe).scores["accuracy"] < 0.7
    leaky = replace(load_corpus("folder", meaningless, no_progress), plain_folds=True)
    assert audiotag.evaluate("folder", corpus=leaky, **recipe).scores["accuracy"] > 0.9
    tagger = audiotag.train("folder", meaningless, **recipe).tagger
    assert all(label.threshold > 1 for label in tagger.heads[0].labels)
    assert "not reported without --threshold: a, b" in caplog.text


@pytest.mark.parametrize("split", ["artist", "mine"])
def test_nothing_is_fitted_on_test_tracks(music, monkeypatch, split):
    corpus = load_corpus("folder", music, no_progress)
    tracks = [replace(track, artist=f"artist {number % 6}") for number, track in enumerate(corpus.tracks)]
    mine = Split(train=range(0, 30, 3), valid=range(1, 30, 3), test=range(2, 20, 3), labels=["High", "Low"])
    fitted, fit_head = [], evaluation.fit_head

    def spy(recipe, examples, chosen, *rest):
        fitted.append({examples.positions[track] for track in chosen})
        return fit_head(recipe, examples, chosen, *rest)

    monkeypatch.setattr(evaluation, "fit_head", spy)
    corpus = replace(corpus, tracks=tracks, splits={"mine": lambda: mine})
    result = audiotag.evaluate("folder", corpus=corpus, split=split, **SMALL)
    if split == "mine":
        assert fitted == [set(range(20)) - set(mine.test)]
        assert (result.labels, len(result.pooled.targets)) == (["High", "Low"], 6)
    else:
        for training, fold in zip(fitted, result.folds, strict=True):
            rest = set(range(30)) - training
            assert len(rest) == len(fold.targets) > 0
            assert not {number % 6 for number in rest} & {number % 6 for number in training}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"split": "filtered"}, "its splits: 10fold, artist"),
        ({"split": "artist"}, "names no artists"),
        ({"tagger": "default"}, "its own recipe"),
    ],
)
def test_a_wrong_evaluation_is_refused(music, options, message):
    with pytest.raises(UsageError, match=message):
        audiotag.evaluate("folder", music, **SMALL, **options)


@pytest.fixture(scope="module")
def mixtures(tmp_path_factory, write_audio, band_noise):
    """Clips that hold the low band, the high one, both or neither. Low is named three times as often."""
    folder = tmp_path_factory.mktemp("mixtures")
    lines = ["path,mood,count"]
    for number in range(48):
        present = [["Low"], ["High"], ["Low", "High"], []][number % 4]
        write_audio(folder / f"{number}.wav", band_noise([*present, "Middle"], number))
        lines += [f"{number}.wav,{name},{3 if name == 'Low' else 1}" for name in present] or [
            f"{number}.wav,,0"
        ]
    (folder / "tags.csv").write_text("\n".join(lines))
    return folder / "tags.csv"


def test_tag_presence_from_training_to_tagging(mixtures):
    scores = audiotag.evaluate("csv:target=presence", mixtures, max_folds=3, **SMALL).scores
    assert (scores["roc_auc"], scores["pr_auc"], scores["error_rate"]) == (1, 1, 0)
    audiotag.train("csv:target=presence", mixtures, **SMALL)
    results = audiotag.tag([mixtures.parent / f"{number}.wav" for number in range(4)], tagger="csv", jobs=1)
    said = [sorted(tag["label"] for tag in result.to_json()["tags"]) for result in results]
    assert said == [["Low"], ["High"], ["High", "Low"], []]


def test_tag_frequency_learns_the_whole_distribution(mixtures):
    result = audiotag.evaluate("csv", mixtures, max_folds=3, **SMALL)
    assert result.pooled.targets.shape[1] == 3
    assert np.abs(result.pooled.probabilities - result.pooled.targets).max() < 0.1
    assert result.scores["cross_entropy"] < 0.35
    assert [label.name for label in audiotag.train("csv", mixtures, **SMALL).tagger.labels] == ["High", "Low"]
