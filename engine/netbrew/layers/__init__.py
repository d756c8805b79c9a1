"""The layer types: one file for each layer or small family."""

from typing import TYPE_CHECKING

import netbrew

if not TYPE_CHECKING:

    def __getattr__(name):
        """pycaffe's `layers` has this package's name, so `L.Convolution` arrives here."""
        if not name[:1].isupper():
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(netbrew.net_spec.layers, name)
