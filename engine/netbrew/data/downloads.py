"""The full public data sets, downloaded on request and checked against their checksums."""

from __future__ import annotations

import shutil
import time
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path

from netbrew.data.dataset import is_dataset
from netbrew.data.importing.importer import import_dataset
from netbrew.data.importing.reader import Progress, no_progress
from netbrew.data.samples import CLOTHES, DIGITS
from netbrew.data.writing import write_class_names
from netbrew.errors import NetbrewError
from netbrew.util import home
from netbrew.util.files import reason

_TIMEOUT = 20  # seconds of silence
_PAUSES = (1, 4, 10)  # seconds before each new try. A try that gains ground does not count


@dataclass(frozen=True)
class Download:
    title: str
    megabytes: int
    address: str
    checksums: dict[str, str]  # by file name
    class_names: tuple[str, ...] = ()  # where the files do not give them


DOWNLOADS = {
    "mnist": Download(
        "MNIST",
        12,
        "https://storage.googleapis.com/cvdf-datasets/mnist/",
        {
            "train-images-idx3-ubyte.gz": (
                "sha256:440fcabf73cc546fa21475e81ea370265605f56be210a4024d2ca8f203523609"
            ),
            "train-labels-idx1-ubyte.gz": (
                "sha256:3552534a0a558bbed6aed32b30c495cca23d567ec52cac8be1a0730e8010255c"
            ),
            "t10k-images-idx3-ubyte.gz": (
                "sha256:8d422c7b0a1c1c79245a5bcf07fe86e33eeafee792b84584aec276f5a2dbc4e6"
            ),
            "t10k-labels-idx1-ubyte.gz": (
                "sha256:f7ae60f92e00ec6debd23a6088c31dbd2371eca3ffa0defaefb259924204aec6"
            ),
        },
        DIGITS,
    ),
    "fashion-mnist": Download(
        "Fashion-MNIST",
        31,
        "https://raw.githubusercontent.com/zalandoresearch/fashion-mnist/master/data/fashion/",
        {  # its authors publish MD5 sums
            "train-images-idx3-ubyte.gz": "md5:8d4fb7e6c68d591d4c3dfef9ec88bf0d",
            "train-labels-idx1-ubyte.gz": "md5:25c81989df183df01b3e8a0aad5dffbe",
            "t10k-images-idx3-ubyte.gz": "md5:bef4ecab320f06d8554ea6380940ec79",
            "t10k-labels-idx1-ubyte.gz": "md5:bb300cfdad3c16e7a12a480ee83cd310",
        },
        CLOTHES,
    ),
    "cifar-10": Download(
        "CIFAR-10",
        170,
        "https://www.cs.toronto.edu/~kriz/",
        {"cifar-10-binary.tar.gz": "md5:c32a1d4ab5d03f1284b67883e8d87530"},
    ),
}


def fetch(name: str, progress: Progress = no_progress) -> Path:
    """The folder with the set's original files. Those already there and sound are kept."""
    import pooch

    pooch.get_logger().setLevel("WARNING")
    download, folder = DOWNLOADS[name], home.cache_folder() / "downloads" / name
    downloader = _Downloader(download, folder, progress)
    for file, checksum in download.checksums.items():
        address = download.address + file
        by_hand = f"get {file} by other means, and put it in {folder} or import it as it is."
        if (folder / file).exists():  # it is only asked for again if it is not sound
            by_hand = f"replace {folder / file}, which does not match its checksum."
        try:
            pooch.retrieve(address, checksum, file, folder, downloader=downloader)
        except OSError as error:  # which the errors of the network are too
            raise NetbrewError(
                f"{address} could not be downloaded: {_cause(error)}. Try again, which goes on "
                f"from where it stopped; or {by_hand}"
            ) from error
        except ValueError as error:
            raise NetbrewError(
                f"What came from {address} does not match its checksum, and was discarded. A proxy "
                f"or a login page may be in the way. Try again; or {by_hand}"
            ) from error
    if download.class_names:
        write_class_names(folder, download.class_names)
    return folder


def ensure_download(name: str, progress: Progress = no_progress) -> Path:
    """The set as LMDBs in the user's data folder, downloaded and imported if it is not there."""
    folder = home.data_folder() / f"{name.replace('-', '_')}_full"
    if not is_dataset(folder):
        originals = fetch(name, progress)
        import_dataset(originals, folder, progress=progress)
        shutil.rmtree(originals, ignore_errors=True)
    return folder


class _Downloader:
    """For pooch, whose own starts each try from nothing. Keeps NAME.part until NAME is whole."""

    def __init__(self, download: Download, folder: Path, progress: Progress) -> None:
        self._download, self._folder, self._progress = download, folder, progress

    def __call__(self, address: str, output: str, _pooch: object) -> None:
        part = self._folder / f"{address.rpartition('/')[2]}.part"
        pauses, most = iter(_PAUSES), _size(part)
        while True:
            try:
                self._continue(address, part)
                break
            except OSError as error:
                if _size(part) > most:
                    pauses, most = iter(_PAUSES), _size(part)
                if not _may_pass(error) or (pause := next(pauses, None)) is None:
                    raise
                for _ in range(10 * pause):  # in steps, as reporting is what cancels
                    self._progress(f"Trying again, as {_cause(error)}", 0, 0)
                    time.sleep(0.1)
        part.replace(output)

    def _continue(self, address: str, part: Path) -> None:
        import requests

        headers = {"Accept-Encoding": "identity", "Range": f"bytes={_size(part)}-"}
        with requests.get(address, headers=headers, stream=True, timeout=_TIMEOUT) as response:
            if response.status_code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE and part.exists():
                return  # it is whole, or else its checksum will tell
            response.raise_for_status()
            goes_on = response.status_code == HTTPStatus.PARTIAL_CONTENT
            with part.open("ab" if goes_on else "wb") as file:
                others = sum(_size(self._folder / name) for name in self._download.checksums)
                for chunk in response.iter_content(1 << 16):
                    file.write(chunk)
                    done = others + file.tell()
                    expected = max(self._download.megabytes * 10**6, done)
                    self._progress(f"Downloading {self._download.title}", done, expected)


def _size(file: Path) -> int:
    return file.stat().st_size if file.exists() else 0


def _may_pass(error: OSError) -> bool:
    import requests

    if isinstance(error, requests.HTTPError):
        status = error.response.status_code
        return bool(status >= 500 or status == HTTPStatus.TOO_MANY_REQUESTS)
    is_lasting = isinstance(error, requests.exceptions.SSLError)
    return isinstance(error, requests.RequestException) and not is_lasting


def _cause(error: OSError) -> str:
    from requests import exceptions

    if isinstance(error, exceptions.HTTPError):
        return f"the server answered {error.response.status_code} ({error.response.reason})"
    causes = {
        exceptions.SSLError: "the server's certificate was not accepted",
        exceptions.ProxyError: "the proxy could not be reached",
        exceptions.Timeout: "the server did not answer",
        exceptions.ConnectionError: "the server could not be reached",
        exceptions.RequestException: "the connection broke",
    }
    return next((text for kind, text in causes.items() if isinstance(error, kind)), reason(error))
