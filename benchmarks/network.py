"""The built-in network and the default tagger: speed, accuracy on an unseen source, and steadiness.

python -m benchmarks.network speed
python -m benchmarks.network unseen TEST MUSIC GTZAN  # TEST is laid out like training's MUSIC
python -m benchmarks.network steady MUSIC       # needs ffmpeg
python -m benchmarks.network silent FOLDER...   # recordings that are not music; adds noise and tones
python -m benchmarks.network reference FILE     # musicnn_reference.npz, after pulling all four
python -m benchmarks.network yamnet FILE MUSIC  # its .tflite file, after pulling it; needs ai-edge-litert
"""

import argparse
import subprocess
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

import audiotag
from audiotag import registry
from audiotag.audio.decode import load
from audiotag.audio.scan import scan
from audiotag_plugins.features.convnet.mel import YAMNET_HOP_SAMPLES
from audiotag_plugins.features.convnet.runtime import Network
from audiotag_plugins.features.convnet.weights import read_network
from audiotag_plugins.features.convnet.yamnet import PIECE_STARTS
from training import corpus, labelled
from training.vocabulary import FAMILY_OF

OUR_WORDS = {"Dance": "Electronic"}
SOME_TRACKS = 100
CHANGES = {
    "30 dB quieter": ("-af volume=-30dB", "flac"),
    "MP3 at 64 kb/s": ("-b:a 64k", "mp3"),
    "MP3 at 32 kb/s, 22 kHz, mono": ("-ar 22050 -ac 1 -b:a 32k", "mp3"),
    "Opus at 48 kb/s": ("-b:a 48k -compression_level 2", "opus"),
    "Resampled to 96 kHz": ("-ar 96000", "wav"),
    "20 s of silence first": ("-af adelay=20000:all=1", "wav"),
}
SIGNALS = {
    **{
        f"{colour} noise": f"anoisesrc=color={colour}:seed=1" for colour in ("white", "pink", "brown", "blue")
    },
    **{f"{hertz} Hz": f"sine={hertz}" for hertz in (50, 100, 440, 1000, 3000, 10_000)},
    "sweep": "aevalsrc=0.5*sin(2*PI*20*30/6.9*exp(6.9*t/30))",
    "beeps": "sine=440:beep_factor=4",
    "square wave": "aevalsrc=0.3*sgn(sin(2*PI*220*t))",
}


def ffmpeg(*words: object) -> None:
    subprocess.run(["ffmpeg", "-v", "error", *map(str, words)], check=True)


def tag(paths: list[Path] | Path) -> list[audiotag.TagResult]:
    """The files that were heard. One that cannot be written is skipped, but has its labels."""
    results = audiotag.tag(paths, album_agreement=False, jobs=1)
    return [each for each in results if each.status == "ok" or each.genres or each.tags]


def first(result: audiotag.TagResult) -> str:
    return result.genres[0].label if result.genres else ""


def speed() -> None:
    threadpool_limits(1)  # as in a worker; idle BLAS threads spin, and would be counted
    feature = registry.feature("convnet").impl
    window = np.random.default_rng(0).normal(0, 0.1, feature.window_samples).astype(np.float32)
    costs_ms = []
    for _ in range(500):
        start = time.process_time()
        feature.extract(window)
        costs_ms.append(1000 * (time.process_time() - start))
    print(f"{np.median(costs_ms):.2f} CPU-ms for 3 s of audio, with its spectrogram")


def unseen(test: Path, music: Path, gtzan: Path) -> None:
    """Leaves out the clips whose artist was trained on, and those of a genre that the tagger lacks.

    A source whose table has no genres takes them from unseen_artists.toml.
    """
    (ours,) = labelled.by_artist(Path(__file__).with_name("unseen_artists.toml"))
    artists = {clip.artist for clip in corpus.list_clips(music)} | {*corpus.gtzan_artists(gtzan).values()}
    acts = corpus.acts_of(artists)
    rows, groups = corpus.table_rows(test), defaultdict(list)
    clips = {
        clip.path: clip for clip in corpus.list_clips(test) if not corpus.shares_an_act(clip.artist, acts)
    }
    for result in audiotag.tag(list(clips), album_agreement=False):
        clip = clips[Path(result.path)]
        genres = rows[clip.name].get("genre", ours.get(corpus.artist_key(clip.artist), "")).title().split("+")
        if related := {kin for genre in genres for kin in FAMILY_OF.get(OUR_WORDS.get(genre, genre), ())}:
            for genre in (genres[0], "all"):
                groups[clip.source, genre].append((first(result), first(result) in related))
    print("| Source | Genre | Clips | Answered | Right | Commonest answers |")
    for (source, genre), group in sorted(groups.items()):
        answers = Counter(answer for answer, _ in group if answer)
        shares = answers.total() / len(group), sum(right for _, right in group) / max(1, answers.total())
        common = ", ".join(f"{answer} {count}" for answer, count in answers.most_common(3))
        print(f"| {source} | {genre} | {len(group)} | {shares[0]:.1%} | {shares[1]:.1%} | {common} |")


def some_tracks(folder: Path) -> list[str]:
    paths = sorted(str(path) for path in scan([folder]))
    return paths[:: max(1, len(paths) // SOME_TRACKS)][:SOME_TRACKS]


def steady(folder: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        for number, path in enumerate(some_tracks(folder)):
            outputs = []
            for index, (options, suffix) in enumerate([("", "wav"), *CHANGES.values()]):
                Path(scratch, str(index)).mkdir(exist_ok=True)
                outputs += ["-vn", *options.split(), Path(scratch, str(index), f"{number:04}.{suffix}")]
            ffmpeg("-t", 30, "-i", path, *outputs)
        before, *changed = ([first(r) for r in tag(Path(scratch, str(i)))] for i in range(len(CHANGES) + 1))
    print(f"| Change, on {len(before)} clips | Same first genre | Answer gained or lost | Related | Other |")
    for name, after in zip(CHANGES, changed, strict=True):
        kinds = Counter(
            0 if a == b else 1 if not (a and b) else 2 if a in FAMILY_OF[b] else 3
            for a, b in zip(before, after, strict=True)
        )
        print(f"| {name} | {' | '.join(str(kinds[kind]) for kind in range(4))} |")


def silent(*folders: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        for name, source in SIGNALS.items():
            ffmpeg("-f", "lavfi", "-i", source, "-t", 30, Path(scratch, f"{name}.wav"))
        for name, folder in {"noise and tones": Path(scratch), **{f.name: f for f in folders}}.items():
            results = tag(folder)
            labelled = [Path(each.path).name for each in results if each.genres or each.tags]
            print(f"{name}: {len(labelled)} of {len(results)} got a label", *labelled[:5], sep="; ")


def reference(file: Path) -> None:
    expected = dict(np.load(file))
    patches = expected.pop("patches")
    for name, tags in expected.items():
        network = Network(read_network(name))
        worst = np.abs([network.run(patch, "tags") for patch in patches] - tags).max()
        print(f"{name}: at most {worst:.1e} from TensorFlow")


def yamnet(file: Path, folder: Path) -> None:
    from ai_edge_litert.interpreter import Interpreter

    theirs, ours = Interpreter(str(file)), registry.feature("convnet:net=yamnet,output=tags").impl
    theirs.allocate_tensors()
    (sound,), (tags,) = theirs.get_input_details(), theirs.get_output_details()
    gaps = []
    for path in some_tracks(folder):
        audio, expected = load(path, ours.rate_hz, length_s=4), []
        for start in PIECE_STARTS * YAMNET_HOP_SAMPLES:
            theirs.set_tensor(sound["index"], audio[start : start + sound["shape"][0]])
            theirs.invoke()
            expected.append(theirs.get_tensor(tags["index"])[0])
        gaps.append(np.abs(ours.extract(audio)[0] - np.mean(expected, axis=0)).max())
    print(f"Largest gap in each of {len(gaps)} clips: median {np.median(gaps):.3f}, worst {max(gaps):.3f}")


def main() -> None:
    jobs = {job.__name__: job for job in (speed, unseen, steady, silent, reference, yamnet)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("job", choices=jobs)
    parser.add_argument("paths", nargs="*", type=Path)
    args = parser.parse_args()
    jobs[args.job](*args.paths)


if __name__ == "__main__":
    main()
