"""Tiny models whose answers are known, each a net.prototxt and a w.caffemodel in a folder."""

import h5py
import numpy as np

from netbrew.data.importing.importer import import_dataset
from netbrew.data.importing.reader import ImportOptions
from tests.engine.data.helpers import build, colour_folders, layer_text


def lmdb(source="db", transform="", batch=4):
    fields = f'data_param {{ source: "{source}" backend: LMDB batch_size: {batch} }}'
    return layer_text("Data", f"{fields} transform_param {{ {transform} }}")


def hdf5(source):
    return layer_text("HDF5Data", f'hdf5_data_param {{ source: "{source}" batch_size: 4 }}')


def head(outputs, loss="SoftmaxWithLoss", truth="label", more=""):
    return f"""
    layer {{ name: "fc" type: "InnerProduct" bottom: "data" top: "fc" inner_product_param {{
      num_output: {outputs} weight_filler {{ type: "xavier" }} }} }}
    layer {{ name: "loss" type: "{loss}" bottom: "fc" bottom: "{truth}" top: "loss" {more} }}"""


def save_model(folder, text, weights, bias=0):
    """Gives the command line's options for it."""
    (folder / "net.prototxt").write_text(text)
    net = build(folder, text)
    net.params["fc"][0].data, net.params["fc"][1].data = weights, bias
    net.save(folder / "w.caffemodel")
    net.close()
    return ["--model", str(folder / "net.prototxt"), "--weights", str(folder / "w.caffemodel")]


def colour_model(folder):
    """Scores blue, green and red by those channels' sums."""
    import_dataset(colour_folders(folder / "photos", 2), folder / "set")
    text = lmdb("set/train_lmdb", "scale: 0.00390625") + head(3)
    return save_model(folder, text, np.eye(3).repeat(256, axis=1) / 50)


def price_model(folder):
    """price = 1000 + 3 × area, and 50 more in town."""
    rows = [(100 + 7 * n, ("farm", "town")[n % 2]) for n in range(30)]
    lines = (f"{area},{place},{1000 + 3 * area + 50 * (place == 'town')}\n" for area, place in rows)
    (folder / "houses.csv").write_text("area,place,price\n" + "".join(lines))
    options = ImportOptions(standardize=True)
    record = import_dataset(folder / "houses.csv", folder / "set", options).dataset.import_record
    weights = np.multiply([3, 0, 50], record.column_deviations) / record.target_deviations
    return save_model(folder, hdf5("set/test.txt") + head(1, "EuclideanLoss"), weights[None])


def side_model(folder):
    """A point is "west" where x is below 500, and otherwise "east"."""
    lines = (f"{x},{x % 7 / 100},{'west' if x < 500 else 'east'}\n" for x in range(5, 1000, 10))
    (folder / "points.csv").write_text("x,y,side\n" + "".join(lines))
    options = ImportOptions(standardize=True)
    record = import_dataset(folder / "points.csv", folder / "set", options).dataset.import_record
    shift = (record.column_means[0] - 500) / record.column_deviations[0]
    return save_model(folder, lmdb("set/test_lmdb") + head(2), [[9, 0], [0, 0]], [9 * shift, 0])


def unit_range_model(folder):
    """Trained on HDF5 pictures from 0 to 1. It says 1 for those brighter than a half."""
    with h5py.File(folder / "train.h5", "w") as file:
        file["data"] = np.linspace(0, 1, 8, dtype="f4").repeat(48).reshape(8, 3, 4, 4)
        file["label"] = np.arange(8, dtype="f4") // 4
    (folder / "train.txt").write_text("train.h5\n")
    return save_model(folder, hdf5("train.txt") + head(2), np.outer([0, 1], np.ones(48)), [24, 0])
