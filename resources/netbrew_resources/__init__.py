"""Templates, sample data with its credits, and the icon."""
