"""Sources of pictures with boxes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath

import numpy as np

from netbrew.blob import Shape, format_shape
from netbrew.data import boxes
from netbrew.data.dataset import DataSet
from netbrew.data.images import IMAGE_SUFFIXES, Pixels
from netbrew.data.importing.box_files import Annotation, Marked, read_coco, read_voc, read_yolo
from netbrew.data.importing.class_files import class_names_in
from netbrew.data.importing.folders import files_under, role_of
from netbrew.data.importing.overlay_reader import OverlayReader
from netbrew.data.importing.pairs import Partners
from netbrew.data.importing.reader import Item, Progress, Skipped, natural_order
from netbrew.data.origins import origin_of
from netbrew.data.overlay import Overlay, boxes_of, is_background
from netbrew.data.overlay_sets import Samples, write_boxes, write_label_map
from netbrew.data.placement import Placement
from netbrew.data.source import Array
from netbrew.errors import NetbrewError
from netbrew.util.wording import listed, plural

_SLACK = 1.5  # pixels by which a box may pass the edge, as some tools count from 1


class BoxReader(OverlayReader):
    truths_are = "boxes"

    def drawn(self, truth: Array) -> Overlay:
        return Overlay(self.class_names or (), boxes=boxes_of(truth))

    def _store(self, folder: Path, part: str, samples: Samples, final: Path) -> None:
        write_boxes(folder, part, samples)
        write_label_map(folder, self.class_names or ())


class AnnotationReader(BoxReader):
    """Boxes from files beside the pictures."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._annotations: dict[str, Annotation] = {}
        self._numbers: dict[str | int, int] = {}

    def truth(self, item: Item, size: Shape, frame: Shape, placement: Placement) -> Array:
        annotation, rows = self._annotations[item.where], []
        stated = annotation.size or size
        if abs(np.log(stated[0] * size[1] / stated[1] / size[0])) > 0.03:
            given = format_shape(tuple(map(int, stated)))
            raise NetbrewError(f"it is {format_shape(size)}, but {annotation.file} says {given}")
        if tuple(stated) != tuple(size):
            self._warn(item, "it has another size than its boxes were drawn for, so they follow it")
        sides = np.array([stated[1], stated[0]] * 2)
        for each in annotation.objects:
            given_corners = np.reshape(each.corners, (2, 2))
            corners = np.sort(given_corners, axis=0).ravel() / (
                sides if annotation.in_pixels else 1
            )
            inside = corners.clip(0, 1)
            if not (inside[2] > inside[0] and inside[3] > inside[1]):
                self._warn(item, f"{self._box(each)} is empty or outside it, and was left out")
                continue
            if np.any(np.abs(corners - inside) * sides > _SLACK):
                self._warn(item, f"{self._box(each)} reaches outside it, and was cut at the edge")
            if np.any(given_corners[0] > given_corners[1]):
                self._warn(item, f"{self._box(each)} has its corners swapped, and was put right")
            rows.append((self._numbers[each.name], 0, *inside, each.is_difficult))
        return placement.objects(np.array(rows, np.float32).reshape(-1, boxes.OBJECT_COLUMNS))

    def _add(self, picture: Path, where: str, annotation: Annotation, is_test: bool) -> None:
        self.found.append(Item(picture, picture.name, where, is_test))
        self._annotations[where] = annotation

    def _number_classes(self, listed_names: Sequence[str], *, only_used: bool = False) -> None:
        """From 1, after the background, and in the order of a list if there is one."""
        used = Counter(e.name for each in self._annotations.values() for e in each.objects)
        if not used:
            raise NetbrewError("No picture has a box, so there is nothing to find.", file=self.path)
        names = list(listed_names)
        if numbers := [name for name in used if isinstance(name, int)]:
            if names and max(numbers) >= len(names):
                self.warnings.append(
                    f"A box has the class {max(numbers)}, but only {len(names)} classes have names."
                )
            names += map(str, range(len(names), max(numbers) + 1))
            self._numbers = {number: number + 1 for number in range(len(names))}
        else:
            spelling = self.common_spellings(Counter({str(k): n for k, n in used.items()}), "Names")
            met = set(spelling.values())
            names = [
                name for name in names if name in met or not (only_used or is_background(name))
            ]
            names += sorted(met - set(names), key=natural_order)
            self._numbers = {name: names.index(usual) + 1 for name, usual in spelling.items()}
        self.class_names = ["background", *names]

    def _box(self, marked: Marked) -> str:
        if marked.line:
            return f"the box on line {marked.line}"
        return f'the box of "{marked.name}" at {" ".join(f"{n:g}" for n in marked.corners)}'

    def _warn(self, item: Item, text: str) -> None:
        self.warnings.append(f"{item.where}: {text}.")


class FolderBoxReader(AnnotationReader):
    """Pascal VOC or YOLO: a file for each picture."""

    kind = "pictures with boxes"

    def __init__(self, path: Path, partners: Partners, progress: Progress) -> None:
        super().__init__(path)
        self.notes += partners.notes
        # Only YOLO says that a picture without a file has no objects.
        is_yolo = any(each.target.suffix.lower() == ".txt" for each in partners.matched)
        self.skipped = partners.unmatched("annotation file", pictures=not is_yolo)
        for done, (picture, file, where, is_test) in enumerate(partners.matched):
            progress("Reading the boxes", done, len(partners.matched))
            try:
                read = {".xml": read_voc, ".txt": read_yolo}.get(file.suffix.lower())
                if read is None:
                    raise NetbrewError("it is neither Pascal VOC's XML nor YOLO's text")
                self._add(picture, where, read(file), is_test)
            except NetbrewError as error:
                self.skipped.append(Skipped(self._name(file), error.problems[0].message))
        for lone in partners.lone_pictures if is_yolo and self.found else ():
            self._add(lone.picture, lone.where, Annotation([], False), lone.is_test)
            self.warnings.append(f"{lone.where}: it has no annotation file, so it has no objects.")
        self._finish()
        self._number_classes(class_names_in(partners.folders))


class CocoReader(AnnotationReader):
    kind = "pictures with COCO's boxes"

    def __init__(self, path: Path, lists: Sequence[Path], progress: Progress) -> None:
        super().__init__(path)
        root = path if path.is_dir() else path.parent
        root = root.parent if root.name.lower().startswith("annotation") else root
        pictures: dict[str, list[Path]] = {}
        for file in (Path(f) for f in files_under(root) if f.lower().endswith(IMAGE_SUFFIXES)):
            progress("Looking for images", 0, 0)
            pictures.setdefault(file.name.casefold(), []).append(file)
        names: list[str] = []
        for file in lists:
            role = role_of(file.stem) or role_of(file.parent.name)
            own_names, entries = read_coco(file)
            names += [name for name in own_names if name not in names]
            for name, annotation in entries:
                written = PureWindowsPath(name)
                found = _likeliest(pictures.get(written.name.casefold(), []), written, file)
                where = name if found is None else self._name(found)
                if found is None:
                    self.skipped.append(Skipped(where, f"{file.name} names it, but it is missing"))
                elif where in self._annotations:
                    self.skipped.append(Skipped(where, f"{file.name} names it a second time"))
                else:
                    self._add(found, where, annotation, role in ("test", "val"))
        if len(lists) > 1:
            self.notes.append(f"The boxes are from {listed(map(self._name, lists))}.")
        if path.is_dir():
            unnamed = {f for each in pictures.values() for f in each} - {
                item.content for item in self.found if isinstance(item.content, Path)
            }
            self.skipped += [Skipped(self._name(f), "no list names it") for f in sorted(unnamed)]
        self._finish()
        self._number_classes(names, only_used=True)


class StoredBoxReader(BoxReader):
    kind = "SSD's database"

    def __init__(self, path: Path, dataset: DataSet) -> None:
        super().__init__(path)
        self.class_names = dataset.class_names
        self._records = {
            f"{origin_of(part, index)}": (part, index)
            for part in filter(None, (dataset.train, dataset.test))
            for index in range(part.count)
        }
        for where, (part, _) in self._records.items():
            self.found.append(Item(np.zeros(0), "", where, part is not dataset.train))
        self._finish()

    def preview(self, most: int) -> list[Item]:
        return [item._replace(content=self.picture(item)) for item in super().preview(most)]

    def picture(self, item: Item) -> Pixels:
        part, index = self._records[item.where]
        return part.sample(index)[0]

    def truth(self, item: Item, size: Shape, frame: Shape, placement: Placement) -> Array:
        part, index = self._records[item.where]
        objects = part.sample(index)[1]
        kept = placement.objects(objects)
        if placement == Placement() and (lost := len(objects) - len(kept)):
            self.warnings.append(f"{item.where}: {plural(lost, 'box', 'boxes')} lay outside it.")
        return kept


def _likeliest(files: list[Path], written: PureWindowsPath, listing: Path) -> Path | None:
    """Of files with one name: by the folders written before it, and then by the list's own."""
    role = role_of(listing.stem)

    def likeness(file: Path) -> tuple[bool, ...]:
        return (
            file.parts[-len(written.parts) :] == written.parts,
            file.is_relative_to(listing.parent),
            role in map(role_of, file.parts[-3:-1]),
        )

    return max(files, key=likeness, default=None)
