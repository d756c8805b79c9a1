"""Reads the boxes in Pascal VOC's XML, YOLO's text and COCO's JSON."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

from netbrew.data import text_files
from netbrew.errors import NetbrewError
from netbrew.util import files
from netbrew.util.text import decode

_LARGEST_XML, LARGEST_JSON = 16 << 20, 1 << 30
_CORNERS = ("xmin", "ymin", "xmax", "ymax")


class Marked(NamedTuple):
    """One object, as its file has it."""

    name: str | int  # of its class, or YOLO's number for that
    corners: Sequence[float]
    is_difficult: bool = False
    line: int | None = None


class Annotation(NamedTuple):
    objects: list[Marked]
    in_pixels: bool  # and otherwise in fractions of the picture
    size: tuple[float, float] | None = None  # the height and width that the file states
    file: str = ""


def read_voc(path: Path) -> Annotation:
    text = re.sub(r"^\s*<\?xml.*?\?>", "", _text(path, _LARGEST_XML))  # its encoding is known now
    if "<!ENTITY" in text:
        raise NetbrewError("it declares entities, which Pascal VOC does not use")
    try:
        root = ElementTree.fromstring(text)
    except ElementTree.ParseError as error:
        raise NetbrewError(f"it is not whole XML ({error})") from error
    if root.tag.lower() != "annotation":
        raise NetbrewError(f"it starts with <{root.tag}>, and Pascal VOC with <annotation>")
    objects = []
    for number, each in enumerate(root.findall("object"), 1):
        name = " ".join((each.findtext("name") or "").split())
        corners = [_number(each.findtext(f"bndbox/{corner}")) for corner in _CORNERS]
        if not name or any(map(math.isnan, corners)):
            raise NetbrewError(f"its object {number} lacks a name or a whole <bndbox>")
        is_difficult = (each.findtext("difficult") or "").strip().lower() in ("1", "true")
        objects.append(Marked(name, corners, is_difficult))
    size = _size(root.findtext("size/height"), root.findtext("size/width"))
    return Annotation(objects, True, size, path.name)


def read_yolo(path: Path) -> Annotation:
    """A line has a class, a centre and a size; or a class and the points of an outline."""
    objects = []
    for line, text in enumerate(text_files.lines(path), 1):
        text = text.partition("#")[0].strip()
        words = text.split() if re.search(r"\d\s+[-\d]", text) else re.split(r"\s*[,;]\s*", text)
        if not text:
            continue
        label, *values = map(_number, words)
        is_outline = len(values) >= 6 and len(values) % 2 == 0
        if not (label >= 0 and label.is_integer() and label < 100_000) or not (
            (len(values) in (4, 5) or is_outline) and all(map(math.isfinite, values))
        ):
            raise NetbrewError(f"its line {line} is not a class number, a centre and a size")
        if min(values[2:4]) > 2:
            raise NetbrewError(f"its line {line} is in pixels, and YOLO has fractions from 0 to 1")
        if is_outline:
            corners = [pick(values[axis::2]) for pick in (min, max) for axis in (0, 1)]
        else:
            corners = [values[n] + sign * values[n + 2] / 2 for sign in (-1, 1) for n in (0, 1)]
        objects.append(Marked(int(label), corners, line=line))
    return Annotation(objects, False, None, path.name)


def is_coco(path: Path) -> bool:
    """From its two ends, since it may be very long."""
    if path.suffix.lower() != ".json" or not path.is_file():
        return False
    with path.open("rb") as file:
        ends = file.read(1 << 16)
        file.seek(max(path.stat().st_size - (1 << 16), 0))
        ends = (ends + file.read()).replace(b"\0", b"")
    return b'"categories"' in ends and (b'"images"' in ends or b'"image_id"' in ends)


def read_coco(path: Path) -> tuple[list[str], Iterator[tuple[str, Annotation]]]:
    """The classes in the file's order, and each picture's name with its boxes."""
    try:
        content = json.loads(_text(path, LARGEST_JSON))
        names = {str(each["id"]): str(each["name"]) for each in content["categories"]}
        found: dict[str, list[Marked]] = {str(each["id"]): [] for each in content["images"]}
        for each in content.get("annotations", ()):
            if str(each["image_id"]) in found:
                found[str(each["image_id"])].append(_coco_object(each, names))
        pictures = [
            (
                str(each["file_name"]),
                Annotation(
                    found[str(each["id"])],
                    True,
                    _size(each.get("height"), each.get("width")),
                    path.name,
                ),
            )
            for each in content["images"]
        ]
    except json.JSONDecodeError as error:
        message = f"This is not whole JSON: {error.msg.lower()}. Export it again."
        raise NetbrewError(message, file=path, line=error.lineno) from error
    except KeyError as error:
        message = f"An entry lacks {error}, which COCO's format has. Export it again."
        raise NetbrewError(message, file=path) from error
    except (TypeError, ValueError, AttributeError, RecursionError) as error:
        message = "This does not have COCO's lists of images, annotations and categories."
        raise NetbrewError(message, file=path) from error
    except NetbrewError as error:
        raise NetbrewError(error.problems, file=path) from error
    return list(dict.fromkeys(names.values())), iter(pictures)


def _coco_object(entry: dict[str, Any], names: dict[str, str]) -> Marked:
    if (category := str(entry["category_id"])) not in names:
        raise NetbrewError(f'An annotation has the category {category}. Add it to "categories".')
    left, top, width, height = map(float, entry["bbox"])
    corners = left, top, left + width, top + height
    return Marked(names[category], corners, entry.get("iscrowd") in (1, "1"))


def _text(path: Path, limit: int) -> str:
    decoded = decode(files.read_bytes(path, limit))
    if decoded is None:
        raise NetbrewError("it is not text")
    return decoded[0]


def _number(text: object) -> float:
    try:
        number = float(str(text).replace(",", "."))
    except ValueError:
        return math.nan
    return number if math.isfinite(number) else math.nan


def _size(height: object, width: object) -> tuple[float, float] | None:
    size = _number(height), _number(width)
    return size if size[0] > 0 and size[1] > 0 else None
