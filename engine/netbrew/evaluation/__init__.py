"""How good a trained net is, sample by sample, and what it makes of new pictures."""
