"""Caffe's Solver: the training loop, its update rules and its saved state."""
