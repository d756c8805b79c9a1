"""A model as PyTorch source code with its weights."""
