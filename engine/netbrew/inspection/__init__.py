"""Looking inside a net: captures, explanations, structure and health."""
