"""Fetches ResNet-18's weights, and writes them into a project as Caffe's files."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path
from typing import Any

from netbrew.data.importing.reader import Progress, no_progress
from netbrew.errors import NetbrewError
from netbrew.net.weight_files import write_message
from netbrew.starters import resnet
from netbrew.starters.base import PRETRAINED_FOLDER
from netbrew.util import files
from netbrew.util.wording import format_bytes

NAME = "resnet18"
REPOSITORY, ORIGINAL = "timm/resnet18.a1_in1k", "model.safetensors"
MEGABYTES = 47
WEIGHTS = f"{PRETRAINED_FOLDER}/{NAME}.caffemodel"
_LIMIT = 200_000_000  # bytes
_WHERE_TO_GET = f"Copy {ORIGINAL} from {REPOSITORY} on Hugging Face into a folder"
_NOTICE = f"""\
{NAME}.caffemodel holds weights that Netbrew converted from {{origin}}.

The weights of {REPOSITORY} are by Ross Wightman (PyTorch Image Models), trained on ImageNet-1k,
and are under the Apache License 2.0: https://www.apache.org/licenses/LICENSE-2.0
Keep this notice with them, and with any weights that you train from them.

The conversion renames the tensors. It also orders conv1's input channels blue, green, red, and
scales them, so that the net takes Caffe's pictures. {NAME}_deploy.prototxt is the whole net.
"""


def downloaded() -> Path | None:
    """The original, if an earlier download left it in Hugging Face's cache."""
    from huggingface_hub import try_to_load_from_cache

    with suppress(OSError):
        if isinstance(found := try_to_load_from_cache(REPOSITORY, ORIGINAL), str):
            return Path(found)
    return None


def download(progress: Progress = no_progress) -> Path:
    if path := downloaded():
        return path
    from huggingface_hub import hf_hub_download
    from huggingface_hub.utils.tqdm import tqdm

    stops: list[BaseException] = []

    class Bar(tqdm):
        def __init__(self, *_: Any, initial: int = 0, **__: Any) -> None:
            super().__init__(disable=True)  # type: ignore[no-untyped-call]
            self.received = initial

        def update(self, n: float | None = 1) -> None:
            self.received += int(n or 0)
            total = max(MEGABYTES * 10**6, self.received)
            try:
                progress("Downloading ResNet-18", self.received, total)
            except BaseException as stop:
                stops.append(stop)
                raise

    progress("Downloading ResNet-18", 0, 0)
    try:
        return Path(str(hf_hub_download(REPOSITORY, ORIGINAL, tqdm_class=Bar)))
    except Exception as error:  # the hub, its HTTP client and its storage each have their own
        if stops:
            raise stops[0] from None
        raise NetbrewError(
            f"ResNet-18 could not be downloaded ({type(error).__name__}). Check the connection "
            f"and try again. Or work offline: {_WHERE_TO_GET.replace('C', 'c', 1)}, and give that "
            "folder."
        ) from error


def original_in(place: Path) -> Path:
    """`place` is a folder that holds the file, or the file."""
    path = place / ORIGINAL if place.is_dir() else place
    if not path.is_file():
        raise NetbrewError(f"There is no {ORIGINAL} here. {_WHERE_TO_GET}.", file=place)
    return path


def install(project: Path, place: Path | None, progress: Progress = no_progress) -> None:
    """Converts the weights in `place`, or else the hub's."""
    from safetensors import SafetensorError
    from safetensors.numpy import load

    original = download(progress) if place is None else original_in(place)
    progress("Converting ResNet-18", 0, 0)
    if (size := original.stat().st_size) > _LIMIT:
        cause = f"At {format_bytes(size)}, this is too large to be ResNet-18."
        raise NetbrewError(f"{cause} {_WHERE_TO_GET}.", file=original)
    try:
        weights = resnet.converted(load(files.read_bytes(original, _LIMIT)))
    except (SafetensorError, KeyError, TypeError) as error:  # the last two for types NumPy lacks
        cause = "This is not a safetensors file of ordinary floats, or it is cut short."
        raise NetbrewError(f"{cause} {_WHERE_TO_GET}.", file=original) from error
    except NetbrewError as error:
        raise NetbrewError(f"{error} {_WHERE_TO_GET}.", file=original) from error
    folder = project / PRETRAINED_FOLDER
    folder.mkdir(exist_ok=True)
    write_message(project / WEIGHTS, weights)
    files.write_bytes(folder / f"{NAME}_deploy.prototxt", resnet.imagenet_net().encode())
    origin = REPOSITORY if place is None else f"a local file, taken to be {REPOSITORY}"
    files.write_bytes(folder / "NOTICE.txt", _NOTICE.format(origin=origin).encode())
