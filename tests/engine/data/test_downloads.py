import hashlib
import re
import shutil
import threading
from contextlib import suppress
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest

from netbrew.data import downloads
from netbrew.data.dataset import open_dataset
from netbrew.errors import NetbrewError
from tests.engine.data.helpers import idx, noise


class QuietHandler(SimpleHTTPRequestHandler):
    """Each request meets the server's next mishap: a status, or the bytes to stop after."""

    def do_GET(self):
        mishap = self.server.mishaps.pop(0) if self.server.mishaps else None
        file, start = Path(self.translate_path(self.path)), int(self.headers["Range"][6:-1])
        self.server.starts.append(start)
        if not file.exists() or mishap == 503:
            return self.send_error(mishap or 404)
        content = file.read_bytes()[0 if mishap == 200 else start :]
        self.send_response(200 if mishap == 200 else 206)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        with suppress(ConnectionError):
            self.wfile.write(content if mishap in (None, 200) else content[:mishap])
        return None

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    """The files of a set named "tiny", on a server of our own that is all there is to download."""
    (folder := tmp_path / "served").mkdir()
    monkeypatch.setenv("NETBREW_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(downloads, "_PAUSES", (0, 0))
    checksums = {}
    for name, values in (("images", noise(10, 200, 200)), ("labels", noise(10) % 2)):
        (folder / f"train-{name}").write_bytes(content := idx(values))
        checksums[f"train-{name}"] = f"sha256:{hashlib.sha256(content).hexdigest()}"
    with HTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=folder)) as server:
        address = f"http://127.0.0.1:{server.server_port}/"
        tiny = downloads.Download("Tiny", 1, address, checksums, ("no", "yes"))
        monkeypatch.setattr(downloads, "DOWNLOADS", {"tiny": tiny})
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        server.mishaps, server.starts, server.folder = [], [], folder
        yield server
        server.shutdown()


@pytest.fixture
def served(server):
    return server.folder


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


def test_a_cancelled_download_goes_on_from_where_it_stopped(server):
    def cancel(*_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        downloads.ensure_download("tiny", cancel)
    assert [file.name for file in files_at_home(server.folder)] == ["train-images.part"]
    assert open_dataset(downloads.ensure_download("tiny")).train.count == 8
    assert server.starts == [0, 1 << 16, 0]


def test_failures_are_tried_again_while_there_is_progress(server):
    block = 1 << 16
    server.mishaps = [503, block, 503, block, 503, 200]  # at last it ignores the range
    assert open_dataset(downloads.ensure_download("tiny")).train.count == 8
    assert server.starts == [0, 0, block, block, 2 * block, 2 * block, 0]


def test_a_server_that_is_down_says_how_to_use_files_from_elsewhere(server):
    server.mishaps = [503] * 99
    with pytest.raises(NetbrewError, match="answered 503") as refusal:
        downloads.ensure_download("tiny")
    folder = Path(re.search("put it in (.*) or import", str(refusal.value))[1])
    (folder / "train-images").write_bytes(b"half")
    with pytest.raises(NetbrewError, match="train-images, which does not match"):
        downloads.ensure_download("tiny")
    shutil.copytree(server.folder, folder, dirs_exist_ok=True)
    assert open_dataset(downloads.ensure_download("tiny")).class_names == ["no", "yes"]
    assert len(server.starts) == 6
