"""Caffe's wire format, under the name pycaffe gives it."""

from netbrew.proto import caffe_pb2

__all__ = ["caffe_pb2"]
