"""Caffe's text format: the schema, reading, lossless edits and upgrades from older syntax."""
