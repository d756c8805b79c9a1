"""The layer types: one file for each layer or small family."""
