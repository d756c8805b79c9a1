"""How good a model is, sample by sample."""
