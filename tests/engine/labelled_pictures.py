"""Drawn pictures with masks or boxes, saved in each of the ways that an import takes."""

import json

import numpy as np
from PIL import Image

from netbrew.data.drawn import SHAPES, scenes

COLOURS = np.array([(0, 0, 0), (255, 0, 0), (0, 200, 0), (0, 0, 255)], np.uint8)


def drawn(count=10, size=(32, 40), seed=0):
    return list(scenes(count, *size, seed))


def save(path, pixels, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(pixels, np.ndarray):
        pixels = Image.fromarray(pixels[::-1].transpose(1, 2, 0) if len(pixels) == 3 else pixels[0])
    pixels.save(path, **options)


def write(path, text, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode(encoding))


def grey(mask):
    return Image.fromarray(mask)


def coloured(mask):
    return Image.fromarray(COLOURS[mask])


def with_palette(mask):
    image = Image.fromarray(mask)
    image.putpalette(COLOURS.ravel().tolist())
    return image


def with_masks(root, made, image=grey, folders=("images", "masks"), name="{}.png"):
    for number, scene in enumerate(made):
        save(root / folders[0] / f"{number}.png", scene.picture)
        save(root / folders[1] / name.format(number), image(scene.mask[0]))
    return root


def pixel_boxes(scene):
    height, width = scene.picture.shape[1:]
    return [
        (int(row[0]), (row[2:6] * ([width, height] * 2)).round().tolist()) for row in scene.objects
    ]


def voc_text(scene):
    height, width = scene.picture.shape[1:]
    objects = "".join(
        f"<object><name>{SHAPES[label]}</name><bndbox><xmin>{a}</xmin><ymin>{b}</ymin>"
        f"<xmax>{c}</xmax><ymax>{d}</ymax></bndbox></object>"
        for label, (a, b, c, d) in pixel_boxes(scene)
    )
    size = f"<size><width>{width}</width><height>{height}</height></size>"
    return f'<?xml version="1.0"?>\n<annotation>{size}{objects}</annotation>\n'


def as_voc(root, made, folders=("JPEGImages", "Annotations"), encoding="utf-8"):
    for number, scene in enumerate(made):
        save(root / folders[0] / f"{number}.jpg", scene.picture, quality=95)
        write(root / folders[1] / f"{number}.xml", voc_text(scene), encoding)
    return root


def as_yolo(root, made, folders=("images", "labels"), mark="."):
    for number, scene in enumerate(made):
        save(root / folders[0] / f"{number}.png", scene.picture)
        lines = [
            f"{int(n) - 1} {(a + c) / 2:f} {(b + d) / 2:f} {c - a:f} {d - b:f}\r\n".replace(
                ".", mark
            )
            for n, _, a, b, c, d, _ in scene.objects
        ]
        write(root / folders[1] / f"{number}.txt", "".join(lines))
    write(root / "data.yaml", f"names: [{', '.join(SHAPES[1:])}]\n")
    return root


def as_coco(root, made, name="annotations/instances.json"):
    content = {"images": [], "annotations": []}
    for number, scene in enumerate(made):
        save(root / "images" / f"{number}.png", scene.picture)
        height, width = scene.picture.shape[1:]
        entry = {"id": 100 + number, "file_name": f"{number}.png", "height": height, "width": width}
        content["images"].append(entry)
        content["annotations"] += [
            {"image_id": 100 + number, "category_id": 10 * label, "bbox": [a, b, c - a, d - b]}
            for label, (a, b, c, d) in pixel_boxes(scene)
        ]
    content["categories"] = [{"id": 10 * n, "name": SHAPES[n]} for n in (1, 2, 3)]
    write(root / name, json.dumps(content), "utf-8-sig")
    return root
