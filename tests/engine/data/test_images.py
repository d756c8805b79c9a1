import subprocess

import numpy as np
import pytest
from PIL import Image

from netbrew.data.fitting import fitted, picture_shape
from netbrew.data.images import decode_image, resize_bilinear
from netbrew.data.importing.importer import import_dataset
from netbrew.data.preprocessing import Preprocessing
from netbrew.errors import NetbrewError
from tests.engine.data.helpers import (
    build,
    colour_folders,
    layer_text,
    noise,
    save_image,
)
from tests.peers import caffe_python


def test_resizing_interpolates_between_pixel_centres_without_smoothing():
    row = np.array([[[0, 100, 200, 40]]], np.uint8)
    assert resize_bilinear(row, 1, 2).tolist() == [[[50, 120]]]
    assert resize_bilinear(row, 1, 1).tolist() == [[[150]]]
    assert resize_bilinear(row, 1, 8).tolist() == [[[0, 25, 75, 125, 175, 160, 80, 40]]]


def odd_images(folder):
    rgb = Image.fromarray(noise(13, 17, 3))
    exif = Image.Exif()
    exif[0x0112] = 6
    rgb.save(folder / "plain.png")
    rgb.save(folder / "turned.jpg", exif=exif, subsampling=0)  # decoders upsample differently
    rgb.convert("P").save(folder / "palette.png")
    rgb.convert("1").save(folder / "bits.png")
    Image.fromarray(noise(13, 17, 4)).save(folder / "alpha.png")
    Image.fromarray(noise(13, 17).astype(np.uint16) * 250).save(folder / "deep.png")
    Image.fromarray(noise(24, 20)).save(folder / "double.png")
    Image.fromarray(noise(301, 7, 3)).save(folder / "tall.png")
    return sorted(file.name for file in folder.iterdir())


def through_caffe(folder, text):
    (folder / "caffe.prototxt").write_text(text)
    script = (
        "import caffe, numpy; n = caffe.Net('caffe.prototxt', 1); numpy.savez('out', **n.forward())"
    )
    subprocess.run([caffe_python(), "-c", script], cwd=folder, check=True, capture_output=True)
    with np.load(folder / "out.npz") as arrays:
        return dict(arrays)


@pytest.mark.slow
@pytest.mark.parametrize("color", ["true", "false"])
@pytest.mark.parametrize("size", [(12, 10), (31, 45)])
def test_image_data_gives_caffes_pixels(tmp_path, color, size):
    names = odd_images(tmp_path)
    (tmp_path / "list.txt").write_text("".join(f"{name} 0\n" for name in names))
    fields = (
        f"batch_size: {len(names)} is_color: {color} new_height: {size[0]} new_width: {size[1]}"
    )
    text = layer_text("ImageData", f'image_data_param {{ source: "list.txt" {fields} }}')
    ours, theirs = build(tmp_path, text).forward()["data"], through_caffe(tmp_path, text)["data"]
    assert dict(zip(names, np.abs(ours - theirs).max((1, 2, 3)), strict=True)) == dict.fromkeys(
        names, 0
    )


@pytest.mark.slow
def test_caffe_reads_what_an_import_writes(tmp_path):
    import_dataset(colour_folders(tmp_path / "photos"), tmp_path / "set")
    (tmp_path / "t.csv").write_text("a,b,price\n" + "".join(f"{n},2,{n}.5\n" for n in range(10)))
    import_dataset(tmp_path / "t.csv", tmp_path / "table")
    lmdb = (
        'transform_param { mean_file: "set/mean.binaryproto" } '
        'data_param { source: "set/train_lmdb" backend: LMDB batch_size: 24 }'
    )
    hdf5 = 'hdf5_data_param { source: "table/train.txt" batch_size: 8 }'
    for text in (layer_text("Data", lmdb), layer_text("HDF5Data", hdf5)):
        ours, theirs = build(tmp_path, text).forward(), through_caffe(tmp_path, text)
        assert all(np.array_equal(ours[name], theirs[name]) for name in ("data", "label"))


@pytest.mark.parametrize(
    ("mode", "colour", "suffix", "bgr"),
    [
        ("RGB", (200, 100, 0), "png", (0, 100, 200)),
        ("RGBA", (200, 100, 0, 0), "png", (255, 255, 255)),
        ("RGBA", (0, 0, 0, 128), "png", (127, 127, 127)),
        ("LA", (10, 255), "png", (10, 10, 10)),
        ("I;16", 0x8000, "png", (128, 128, 128)),
        ("I;16", 0x4000, "tif", (64, 64, 64)),
        ("F", 0.5, "tif", (128, 128, 128)),
        ("CMYK", (0, 255, 255, 0), "jpg", (0, 0, 255)),
        ("P", (0, 255, 0), "gif", (0, 255, 0)),
        ("1", 1, "png", (255, 255, 255)),
    ],
)
def test_every_kind_of_pixel_is_fitted(tmp_path, mode, colour, suffix, bgr):
    Image.new(mode, (9, 7), colour).save(path := tmp_path / f"image.{suffix}")
    assert np.abs(fitted(path, (3, 4, 4), "squash")[:, 2, 2] - np.array(bgr)).max() <= 1


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif"])
def test_a_photo_is_turned_upright(tmp_path, suffix):
    pixels = np.zeros((16, 32), np.uint8)
    pixels[:, :16] = 255
    exif = Image.Exif()
    exif[0x0112] = 6
    path = save_image(tmp_path / f"photo.{suffix}", pixels, exif=exif)
    assert picture_shape(path) == (1, 32, 16)
    for upright in (fitted(path, (1, 32, 16), "squash"), decode_image(path, False)):
        assert upright[0, :14].min() > 240 and upright[0, 18:].max() < 15


def test_the_three_fits():
    wide = np.repeat([[[50, 200, 200, 50]]], 2, axis=1).astype(np.uint8)
    assert fitted(wide, (1, 2, 2), "crop").tolist() == [[[200, 200]] * 2]
    assert fitted(wide, (1, 4, 4), "pad")[0, :, 1].tolist() == [0, 200, 200, 0]
    assert fitted(wide, (1, 4, 4), "squash")[0, :, 1].tolist() == [200] * 4


def test_preprocessing_survives_its_file_and_refuses_a_newer_one(tmp_path):
    mean = np.random.default_rng(0).random((3, 5, 5), np.float32)
    original = Preprocessing((3, 5, 5), "pad", "RGB", (), mean, 3, 0.1)
    original.save(path := tmp_path / "preprocessing.json")
    pixels = noise(3, 5, 5)
    expected = (pixels[::-1] - mean)[:, 1:4, 1:4] * np.float32(0.1)
    assert np.array_equal(Preprocessing.read(path).values(pixels), expected)
    text = path.read_text()
    for old, new, words in [('"version": 1', '"version": 2', "newer"), ("pad", "?", "damaged")]:
        path.write_text(text.replace(old, new))
        with pytest.raises(NetbrewError, match=words):
            Preprocessing.read(path)
