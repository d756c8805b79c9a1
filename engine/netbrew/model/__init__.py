"""A model: a net with its weights, its preprocessing and its class names."""
