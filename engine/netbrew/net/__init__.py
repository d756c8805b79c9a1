"""Caffe's Net: layers joined by blobs, how they run, and their weights."""
