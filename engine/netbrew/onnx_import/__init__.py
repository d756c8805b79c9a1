"""Turns an ONNX file into a Caffe net with its weights."""
