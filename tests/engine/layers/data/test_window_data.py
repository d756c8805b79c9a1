import numpy as np
import pytest

from netbrew.data.images import resize_bilinear
from netbrew.data.writing import write_mean
from netbrew.errors import NetbrewError
from tests.engine.data.helpers import build, check, layer_text, noise, save_image
from tests.peers import caffe_python, run_script

IMAGES = [noise(30, 40, 3), noise(25, 21, 3, seed=1)]
WINDOWS = """# 0
0.png
3
30
40
4
1 0.9 2 3 20 12
2 0.5 30 0 39 29
5 0.4 1 1 9 9
3 0.1 0 10 14 29
# 1
1.png 3 25 21 3
3 1 0 0 20 24
4 0.7 7 9 11 22
0 0 16 2 20 5
"""


def windows(folder, fields="", transform="", text=WINDOWS, batch=8):
    for index, pixels in enumerate(IMAGES):
        save_image(folder / f"{index}.png", pixels)
    write_mean(folder, noise(3, 21, 21))
    (folder / "windows.txt").write_text(text)
    own = f'source: "{folder.as_posix()}/windows.txt" root_folder: "{folder.as_posix()}/"'
    return layer_text(
        "WindowData",
        f"window_data_param {{ {own} batch_size: {batch} bg_threshold: 0.3 {fields} }} "
        f"transform_param {{ crop_size: 16 {transform} }}",
    )


def test_a_batch_is_background_and_then_its_share_of_objects(tmp_path):
    text = windows(tmp_path, "scale: 0.5", "mean_value: 10")
    net = build(tmp_path, text)
    labels = np.array([net.forward()["label"].copy() for _ in range(20)])
    assert not labels[:, :6].any() and set(labels[:, 6:].ravel()) == {1, 2, 3, 4}
    assert build(tmp_path, text).forward()["label"].tolist() == labels[0].tolist()
    first = resize_bilinear(IMAGES[0].transpose(2, 0, 1)[::-1, 3:13, 2:21], 16, 16)
    assert np.array_equal(net.layers[0].sample(0)[0], (first - 10.0) * 0.5)
    assert not check(tmp_path, text).layers[0].problems


def test_context_beyond_the_image_is_zero_after_the_mean(tmp_path):
    layer = build(tmp_path, windows(tmp_path, "context_pad: 3", "mean_value: -1")).layers[0]
    whole_image = layer.sample(3)[0]
    assert whole_image[:, 3:13, 3:13].all() and np.count_nonzero(whole_image) == 3 * 10 * 10


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("1 0.9", "0 0.9", ":7: .*class must be 1"),
        ("2 3 20 12", "2 3 40 12", ":7: .*40 wide"),
        ("2 3 20 12", "20 3 2 12", ":7: .*does not lie within"),
        ("0.9", "0,9", ':7: .*"0,9" stands where a number'),
        ("0 0 16 2 20 5\n", "", "ends in the middle"),
        ("1.png 3", "1.png 1", ":12: .*must be 3"),
        ("0.png", "my photo.png", ':2: .*my photo.png" was not found'),
        (WINDOWS, "a.png 1\n", ':1: .*where a "#" should'),
        (WINDOWS, "# 0 0.png 3 30 40 1 1 1 0 0 5 5", "makes it background"),
    ],
)
def test_a_bad_file_is_refused_at_its_line(tmp_path, old, new, words):
    with pytest.raises(NetbrewError, match=words):
        build(tmp_path, windows(tmp_path, text=WINDOWS.replace(old, new), batch=64)).forward()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fields", "transform"),
    [
        ("scale: 0.25", "mean_value: [1, 2, 3] scale: 7"),
        ("context_pad: 3", 'mean_file: "MEAN"'),
        ('crop_mode: "square"', ""),
        ('crop_mode: "square" context_pad: 2 cache_images: true', "mean_value: 9"),
    ],
)
def test_the_same_samples_as_caffe(tmp_path, fields, transform):
    """Each picks at random, so the sets are compared: six windows, each also mirrored."""
    transform = transform.replace("MEAN", f"{tmp_path}/mean.binaryproto") + " mirror: true"
    (net := tmp_path / "caffe.prototxt").write_text(windows(tmp_path, fields, transform, batch=401))
    script = "import caffe, numpy, sys; n = caffe.Net(sys.argv[1], 1)\n"
    script += "numpy.savez(sys.argv[2], **n.forward())"
    run_script(caffe_python(), script, net, tmp_path / "out.npz")
    with np.load(tmp_path / "out.npz") as stored:
        batches = dict(stored), build(tmp_path, net.read_text()).forward()
    theirs, ours = (
        {(x.tobytes(), y) for x, y in zip(b["data"], b["label"], strict=True)} for b in batches
    )
    assert len(theirs) == 12 and ours == theirs
    assert np.array_equal(*(batch["label"] > 0 for batch in batches))
