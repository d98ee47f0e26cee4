"""GTZAN's layouts, splits and download. Every address here is a server of the test's own, on loopback."""

import hashlib
import http.server
import io
import socket
import tarfile
import threading

import pytest

from audiotag import AudiotagError, registry
from audiotag.testing import check_plugin
from audiotag_plugins.datasets import gtzan

STEMS = [f"{genre}.{number:05}" for genre in gtzan.GENRES for number in range(100)]
CLIPS = {f"genres/{stem.split('.')[0]}/{stem}.wav": b"RIFF" + stem.encode() for stem in STEMS}
LISTS = {
    "train_filtered.txt": b"blues/blues.00000.wav\r\njazz/jazz.00001.wav\r\n",
    "valid_filtered.txt": b"blues/blues.00001.wav\n",
    "test_filtered.txt": b"jazz/jazz.00000.wav\nrock/rock.00099.wav",
    "index.txt": b"## a note\n\nblues.00000.wav ::: One; Two ::: Song\njazz.00000.wav ::: ::: \n",
}


def packed(files, links=()):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as tar:
        for name in links:
            link = tarfile.TarInfo(name)
            link.type, link.linkname = tarfile.SYMTYPE, ".."
            tar.addfile(link)
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))
    return buffer.getvalue()


@pytest.fixture(autouse=True)
def server(monkeypatch):
    """Serves `server.files`, logs `server.asked`, and stands in for the hosts of the lists."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            name = self.path[1:]
            web.asked.append(name)
            data = web.files.get(name, b"")
            self.send_response(200 if data else 404)
            self.send_header("Content-Length", str(len(data) + web.missing_bytes))
            self.end_headers()
            self.wfile.write(data)

        def log_message(self, *_):
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as web:
        web.files, web.asked, web.missing_bytes = dict(LISTS), [], 0
        root = f"http://127.0.0.1:{web.server_port}/"
        web.dataset = f"gtzan:url={root}genres.tar.gz"
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(
            gtzan, "LISTS", {n: (root, hashlib.sha256(d).hexdigest()) for n, d in LISTS.items()}
        )
        threading.Thread(target=web.serve_forever, args=(0.01,)).start()
        yield web
        web.shutdown()


def test_it_downloads_once_and_unpacks_nothing_but_clips(server, home):
    strays = {"genres/blues/._blues.00000.wav": b"x", "../../stray.txt": b"x", "genres/bextract.mf": b"x"}
    clips = dict(CLIPS)
    clips["../../../rock.00000.wav"] = clips.pop("genres/rock/rock.00000.wav")
    server.files["genres.tar.gz"] = packed(strays | clips, links=["genres/blues", "genres/pop/pop.00000.au"])
    stages = set()
    for _ in range(2):
        corpus = registry.dataset(server.dataset).impl.load(None, lambda stage, *_: stages.add(stage))
    assert server.asked == ["genres.tar.gz"]
    assert stages == {"Downloading genres.tar.gz (MB)", "Unpacking"}
    assert [track.path.read_bytes() for track in corpus.tracks] == list(CLIPS.values())
    assert {path for path in home.rglob("*") if not path.is_dir()} == {track.path for track in corpus.tracks}
    assert corpus.tracks[400].labels == {"Hip-Hop": 1}


@pytest.mark.parametrize(
    ("body", "missing_bytes", "message"),
    [
        (lambda: b"", 0, "404"),
        (lambda: b"<html>Sign in</html>", 0, "not a gzip file"),
        (lambda: packed(CLIPS), 1000, "broke off"),
        (lambda: packed(CLIPS)[:3000], 0, "cannot get GTZAN"),
        (lambda: packed(dict(list(CLIPS.items())[:9])), 0, "has 9 of the 1000 clips"),
        (lambda: packed({"pop.00001.wav": b"text"}), 0, "pop.00001.wav in the archive is not that clip"),
    ],
)
def test_a_bad_download_leaves_nothing_behind(server, home, load, body, missing_bytes, message):
    server.files["genres.tar.gz"], server.missing_bytes = body(), missing_bytes
    with pytest.raises(AudiotagError, match=f"{message}.*pass --data FOLDER"):
        load(server.dataset, None)
    assert not list((home / "downloads").iterdir())


def test_offline_it_says_how_to_pass_data(cli):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}/genres.tar.gz"
        result = cli("train", "--dataset", f"gtzan:url={url}", code=1)
    assert f"cannot reach {url}; if you have a copy, pass --data FOLDER" in result.stderr


@pytest.fixture
def kaggle(tmp_path, stand_ins):
    names = ["blues/blues.00000.au", "blues/._blues.00000.au", "blues/blues.00001.wav"]
    names += ["jazz/jazz.00000.wav", "jazz/jazz.00001.wav", "jazz/other.wav"]
    stand_ins(tmp_path / "copy" / "Data" / "genres_original", names)
    return tmp_path / "copy"


def test_lists_are_downloaded_once_and_only_for_their_split(server, load, kaggle):
    corpus = load("gtzan", kaggle)
    assert len(corpus.tracks) == 4 and server.asked == []
    for _ in range(2):
        split = corpus.splits["filtered"]()
        assert (split.train, split.valid, split.test) == ([0, 3], [1], [2])
        assert corpus.find_artists() == ["One; Two", "", "", ""]
    assert server.asked == list(LISTS)


@pytest.mark.parametrize("data", [".", "Data/genres_original"])
def test_lists_in_or_beside_the_data_folder_come_first(server, load, kaggle, data):
    for name, text in LISTS.items():
        (kaggle / "Data" / name).write_bytes(text)
    check_plugin("dataset", "gtzan", data=kaggle / data)
    assert load("gtzan", kaggle / data).tracks[0].artist == "One; Two"
    assert server.asked == []


def test_a_changed_list_is_not_used(server, load, kaggle):
    server.files["train_filtered.txt"] += b"jazz/jazz.00000.wav"
    with pytest.raises(AudiotagError, match=r"expected checksum.*Save that file in"):
        load("gtzan", kaggle).splits["filtered"]()


def test_the_real_set(shared, load):
    corpus = load("gtzan", shared / "gtzan")
    split = corpus.splits["filtered"]()
    assert [len(part) for part in (corpus.tracks, split.train, split.valid, split.test)] == [
        1000,
        443,
        197,
        290,
    ]
    assert sum(not track.artist for track in corpus.tracks) == 17
