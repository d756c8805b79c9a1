"""Layer types from Caffe's forks. Their data layers are in `data`."""
