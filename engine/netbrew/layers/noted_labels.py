"""Lets a kernel read labels, and refuses afterwards any bad one that it met."""

import numpy as np

from netbrew.blob import Floats
from netbrew.jit import afterwards
from netbrew.kernels import softmax
from netbrew.layers import labels
from netbrew.proto.caffe_pb2 import AccuracyParameter, LossParameter


class LabelNotes:
    def __init__(self, param: LossParameter | AccuracyParameter) -> None:
        ignored = labels.ignored_label(param)
        self._notes = np.zeros(2, np.int64)
        self.arguments = self._notes, softmax.NO_LABEL if ignored is None else ignored

    def check(self, values: Floats, classes: int) -> None:
        def refuse_faulty() -> None:
            if (place := self._notes[softmax.FAULTY]) >= 0:
                raise labels.bad_label(float(values.flat[place]), classes)

        afterwards(refuse_faulty)
