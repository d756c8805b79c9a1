"""A regression target given as a Datum's label. pycaffe raises TypeError."""

import numpy as np

import netbrew as caffe

picture = np.zeros((1, 2, 2), np.uint8)
assert caffe.io.array_to_datum(picture, 2).label == 2
try:
    datum = caffe.io.array_to_datum(picture, 0.75)
except (TypeError, ValueError, RuntimeError) as error:
    assert "0.75" in str(error), error
else:
    raise AssertionError(f"the label 0.75 was stored as {datum.label} without a word")
