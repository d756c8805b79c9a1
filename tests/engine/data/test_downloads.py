import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from netbrew.data import downloads
from netbrew.data.dataset import open_dataset
from netbrew.errors import NetbrewError
from tests.engine.data.helpers import idx, noise


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture
def served(tmp_path, monkeypatch):
    """The files of a set named "tiny", on a server of our own that is all there is to download."""
    (folder := tmp_path / "served").mkdir()
    monkeypatch.setenv("NETBREW_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    checksums = {}
    for name, values in (("images", noise(10, 200, 200)), ("labels", noise(10) % 2)):
        (folder / f"train-{name}").write_bytes(content := idx(values))
        checksums[f"train-{name}"] = f"sha256:{hashlib.sha256(content).hexdigest()}"
    with HTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=folder)) as server:
        address = f"http://127.0.0.1:{server.server_port}/"
        tiny = downloads.Download("Tiny", 1, address, checksums, ("no", "yes"))
        monkeypatch.setattr(downloads, "DOWNLOADS", {"tiny": tiny})
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield folder
        server.shutdown()


def files_at_home(served):
    return [path for path in (served.parent / "home").rglob("*") if path.is_file()]


def test_a_download_is_imported_once(served):
    stages = []
    folder = downloads.ensure_download("tiny", lambda stage, *_: stages.append(stage))
    assert open_dataset(folder).class_names == ["no", "yes"] and "Downloading Tiny" in stages
    (served / "train-images").unlink()
    assert downloads.ensure_download("tiny") == folder


@pytest.mark.parametrize(
    ("content", "words"), [(b"log in", "checksum"), (None, "not be downloaded")]
)
def test_a_bad_download_is_refused_and_discarded(served, content, words):
    file = served / "train-images"
    file.write_bytes(content) if content else file.unlink()
    with pytest.raises(NetbrewError, match=words):
        downloads.ensure_download("tiny")
    assert not files_at_home(served)


def test_a_cancelled_download_leaves_nothing(served):
    def cancel(*_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        downloads.ensure_download("tiny", cancel)
    assert not files_at_home(served)
