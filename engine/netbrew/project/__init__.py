"""A project: a folder of ordinary Caffe files, and the edits that concern the whole of it."""
