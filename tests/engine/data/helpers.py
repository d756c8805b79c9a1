import struct

import numpy as np
from PIL import Image

from netbrew.analysis.net import analyse
from netbrew.data.writing import write_samples
from netbrew.net.net import Net
from netbrew.proto.caffe_pb2 import TRAIN
from netbrew.prototxt.reading import parse_net

COLOURS = {"blue": (30, 60, 220), "green": (40, 200, 60), "red": (220, 40, 30)}


def noise(*shape, seed=0):
    return np.random.default_rng(seed).integers(0, 256, shape, np.uint8)


def save_image(path, pixels, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, **options)
    return path


def tinted(colour, size=(16, 16), seed=0):
    return (np.array(COLOURS[colour]) * 0.8 + noise(*size, 3, seed=seed) * 0.2).astype(np.uint8)


def colour_folders(folder, each=10, size=(16, 16)):
    """A folder for each of three classes, which the colour tells apart."""
    for number, colour in enumerate(COLOURS):
        for index in range(each):
            save_image(
                folder / colour / f"{index}.png", tinted(colour, size, 1000 * number + index)
            )
    return folder


def make_lmdb(path, count=10, shape=(3, 6, 5), labels=None):
    images = noise(count, *shape)
    write_samples(path, zip(images, range(count) if labels is None else labels, strict=True))
    return images


def idx(values):
    return struct.pack(f">HBB{values.ndim}I", 0, 8, values.ndim, *values.shape) + values.tobytes()


def everything(source):
    return source.read(np.arange(source.count))


def layer_text(kind, fields, tops=("data", "label")):
    named = " ".join(f'top: "{top}"' for top in tops)
    return f'layer {{ name: "feed" type: "{kind}" {named} {fields} }}'


def build(folder, text, phase=TRAIN, seed=1):
    return Net.build(parse_net(text, folder / "net.prototxt"), phase, seed=seed)


def check(folder, text, phase=TRAIN, **options):
    return analyse(parse_net(text, folder / "net.prototxt"), phase, **options)
