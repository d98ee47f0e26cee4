"""Fetching and checking, with a stand-in network on a loopback server."""

import dataclasses
import functools
import hashlib
import http.server
import threading
import zipfile

import pytest

from audiotag.errors import AudiotagError, FileError
from audiotag.plugin import no_progress
from audiotag_plugins.features.convnet import pull
from audiotag_plugins.features.convnet.weights import pulled_path


@pytest.fixture
def published(write_network, tmp_path, monkeypatch):
    """The file of a network named choi, which needs no converting."""
    (tmp_path / "net").mkdir()
    path = write_network(name="net/weights.bin")
    model = path.read_bytes()
    pinned = pull.Published("net", {path.name: hashlib.sha256(model).hexdigest()}, pull.probe(model))
    monkeypatch.setitem(pull.PUBLISHED, "choi", pinned)
    monkeypatch.setattr(pull, "_convert", lambda net, files: files[path.name])
    return path


@pytest.fixture
def server(tmp_path, monkeypatch):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as running:
        threading.Thread(target=running.serve_forever, args=[0.01]).start()
        monkeypatch.setattr(pull, "HOST", f"http://127.0.0.1:{running.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield
        running.shutdown()


def test_a_network_is_downloaded_once_and_repaired_if_damaged(published, server):
    model = published.read_bytes()
    path = pull.pull("choi", None, no_progress)
    published.unlink()
    path.write_bytes(model[:30])
    assert pull.pull("choi", None, no_progress).read_bytes() == model


def test_a_changed_download_is_refused(published, server):
    published.write_bytes(b"something else")
    with pytest.raises(AudiotagError, match="checksum"):
        pull.pull("choi", None, no_progress)
    assert not pulled_path("choi").exists()


def test_a_failed_download_suggests_from(published, server):
    published.unlink()
    with pytest.raises(AudiotagError, match=r"404.*--from"):
        pull.pull("choi", None, no_progress)


@pytest.mark.parametrize("form", ["file", "folder", "wheel"])
def test_it_is_found_on_disk_by_its_checksum(published, tmp_path, form):
    (tmp_path / "weights.bin").write_bytes(b"another network")
    with zipfile.ZipFile(tmp_path / "a.whl", "w") as wheel:
        wheel.write(tmp_path / "weights.bin", "other/weights.bin")
        wheel.write(published, "net/weights.bin")
    source = {"file": published, "folder": tmp_path, "wheel": tmp_path / "a.whl"}[form]
    assert pull.pull("choi", source, no_progress).read_bytes() == published.read_bytes()


def test_other_weights_on_disk_are_refused(published):
    published.write_bytes(b"something else")
    with pytest.raises(FileError, match=r"holds no weights\.bin"):
        pull.pull("choi", published.parent, no_progress)


def test_a_conversion_that_answers_wrongly_is_not_kept(published, monkeypatch):
    monkeypatch.setitem(pull.PUBLISHED, "choi", dataclasses.replace(pull.PUBLISHED["choi"], probe=1))
    with pytest.raises(AudiotagError, match="wrong answers"):
        pull.pull("choi", published, no_progress)
    assert not pulled_path("choi").exists()


def test_the_command_lists_names_and_explains_mistakes(cli, tmp_path):
    assert "MTT_vgg" in cli("pull").stdout
    assert "did you mean 'musicnn'" in cli("pull", "musicn", code=2).stderr
    assert "no such file" in cli("pull", "choi", "--from", tmp_path / "absent", code=1).stderr
