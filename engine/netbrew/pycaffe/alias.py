"""The name `caffe`, for programs that cannot be changed."""

import importlib
import sys

import netbrew

_MODULES = ("classifier", "coord_map", "detector", "draw", "io", "net_spec", "proto")


def install_as_caffe() -> None:
    """From now on `import caffe`, and its submodules, give Netbrew."""
    sys.modules.update(dict.fromkeys(("caffe", "caffe.pycaffe", "caffe._caffe"), netbrew))
    sys.modules.update({f"caffe.{name}": getattr(netbrew, name) for name in _MODULES})
    sys.modules["caffe.proto.caffe_pb2"] = importlib.import_module("netbrew.proto.caffe_pb2")
