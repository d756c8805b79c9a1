"""What Caffe's small programs do."""
