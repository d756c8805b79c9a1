import io
import struct
import subprocess
import zlib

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
    check,
    colour_folders,
    everything,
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
    for name, content in odd_files().items():
        (folder / name).write_bytes(content)
    return sorted(file.name for file in folder.iterdir())


def encoded(pixels, kind, **options):
    Image.fromarray(pixels).save(content := io.BytesIO(), kind, **options)
    return content.getvalue()


def chunk(name, body, error=0):
    return len(body).to_bytes(4) + name + body + (zlib.crc32(name + body) ^ error).to_bytes(4)


def deep_colour_png(values):
    header = struct.pack(">IIBBBBB", values.shape[1], values.shape[0], 16, 2, 0, 0, 0)
    rows = zlib.compress(b"".join(b"\0" + row.astype(">u2").tobytes() for row in values))
    return (
        b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", rows) + chunk(b"IEND", b"")
    )


def odd_files():
    """Those that Pillow by itself refuses, or reads otherwise than Caffe."""
    rgb, grey, exif = noise(16, 16, 3), noise(16, 16), Image.Exif()
    exif[0x0112] = 6
    png, jpeg = encoded(rgb, "PNG"), encoded(rgb, "JPEG", subsampling=0)
    extras = {
        "checksum": chunk(b"tEXt", b"a\0b", error=1),
        "note": chunk(b"zTXt", b"a\0\1xx"),
        "srgb": chunk(b"sRGB", b"\0"),
        "gamma": chunk(b"gAMA", (55556).to_bytes(4)),
    }
    return {
        **{f"{name}.png": png[:33] + extra + png[33:] for name, extra in extras.items()},
        "endless.jpg": jpeg[:-2],
        "turned.png": encoded(rgb, "PNG", exif=exif),
        "alpha.tif": encoded(np.dstack([grey, grey, grey, rgb[..., 0]]), "TIFF"),
        "15.pgm": b"P5 16 16 15\n" + (grey % 16).tobytes(),
        "4095.pgm": b"P5 16 16 4095\n" + (grey.astype(int) * 16).astype(">u2").tobytes(),
        "text.pgm": b"P2 16 16 100\n" + b"".join(b"%d " % value for value in grey.ravel() % 101),
    }


def test_odd_files_decode_as_in_caffe():
    """The sums are of Caffe's grey and colour pixels, each times its place."""
    found = {}
    for name, content in odd_files().items():
        images = (decode_image(content, color).ravel() for color in (False, True))
        found[name] = [int(image @ np.arange(image.size)) for image in images]
    assert found == {
        "checksum.png": [3944664, 36597217],
        "note.png": [3944664, 36597217],
        "srgb.png": [4473066, 36597217],
        "gamma.png": [4329097, 36597217],
        "endless.jpg": [3960021, 36612948],
        "turned.png": [3944664, 36597217],
        "alpha.tif": [2149300, 19099932],
        "15.pgm": [259833, 2344683],
        "4095.pgm": [242743, 2211237],
        "text.pgm": [3806277, 33888207],
    }


@pytest.mark.parametrize("bits", [8, 12, 16])
@pytest.mark.parametrize("channels", [1, 3])
def test_deep_pictures_are_scaled_by_the_bits_that_they_use(tmp_path, bits, channels):
    pixels = {"bright": noise(8, 8, channels), "dark": noise(8, 8, channels) // 8}
    for name, values in pixels.items():
        deep = values.astype(np.uint16) << (bits - 8)
        (tmp_path / "in" / name).mkdir(parents=True)
        content = deep_colour_png(deep) if channels == 3 else encoded(deep[..., 0], "PNG")
        (tmp_path / "in" / name / "0.png").write_bytes(content)
    result = import_dataset(tmp_path / "in", tmp_path / "db")
    assert f"up to {bits} bits" in result.notes[0]
    text = layer_text("Data", 'data_param { source: "db/train_lmdb" backend: LMDB batch_size: 2 }')
    check(tmp_path, text).layers[0].layer.preprocessing().save(tmp_path / "steps.json")
    steps = Preprocessing.read(tmp_path / "steps.json")
    for image, label in zip(*everything(result.dataset.train), strict=True):
        name = result.dataset.class_names[label]
        assert np.array_equal(image, pixels[name].transpose(2, 0, 1)[::-1])
        assert np.array_equal(steps.pixels(tmp_path / "in" / name / "0.png"), image)


def test_an_import_takes_a_jpeg_without_its_end_marker_but_not_half_of_one():
    jpeg = encoded(noise(64, 64, 3), "JPEG")
    assert np.array_equal(*(fitted(each, (3, 64, 64), "squash") for each in (jpeg, jpeg[:-2])))
    with pytest.raises(NetbrewError, match="truncated"):
        fitted(jpeg[: len(jpeg) // 2], (3, 64, 64), "squash")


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
    as_in_caffe = [] if suffix == "png" else [decode_image(path, False)]
    for upright in (fitted(path, (1, 32, 16), "squash"), *as_in_caffe):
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
