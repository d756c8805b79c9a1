"""Changes to a Model that its weights follow. Each gives a new one, and how it differs."""

from netbrew.surgery.arithmetic import bake_preprocessing, drop_dead_channels, fold_batch_norm
from netbrew.surgery.operation import Operated
from netbrew.surgery.structure import cut_at, resize_input, to_convolution, undo_in_place

__all__ = [
    "Operated",
    "bake_preprocessing",
    "cut_at",
    "drop_dead_channels",
    "fold_batch_norm",
    "resize_input",
    "to_convolution",
    "undo_in_place",
]
