"""Turns folders of images, lists, tables and archives into data sets for Caffe."""
