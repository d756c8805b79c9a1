"""The full public data sets, downloaded on request and checked against their checksums."""

from __future__ import annotations

import shutil
from dataclasses import dataclass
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
    bar = _Bar(download, progress)
    downloader = pooch.HTTPDownloader(progressbar=bar, chunk_size=1 << 16, timeout=_TIMEOUT)
    for file, checksum in download.checksums.items():
        address = download.address + file
        try:
            pooch.retrieve(address, checksum, file, folder, downloader=downloader)
        except OSError as error:  # which the errors of the network are too
            cause = reason(error) if error.errno else "the server did not deliver it"
            raise NetbrewError(
                f"{address} could not be downloaded: {cause}. Check the connection and try "
                "again, or fetch the files another way and import their folder."
            ) from error
        except ValueError as error:
            raise NetbrewError(
                f"What came from {address} does not match its checksum, and was discarded. Try "
                "again; a proxy or a login page may be in the way."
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


class _Bar:
    """What pooch takes for a progress bar. It counts over all of a set's files."""

    def __init__(self, download: Download, progress: Progress) -> None:
        self.total = 0
        self._download = download
        self._progress = progress
        self._received = 0
        self._is_finishing = False

    def update(self, size: int) -> None:
        if not self._is_finishing:
            self._received += size
        expected = max(self._download.megabytes * 10**6, self._received)
        self._progress(f"Downloading {self._download.title}", self._received, expected)

    def reset(self) -> None:
        self._is_finishing = True  # pooch goes on to report the whole file once more

    def close(self) -> None:
        self._is_finishing = False
