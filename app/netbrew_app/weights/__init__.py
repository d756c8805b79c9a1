"""Loading, listing and freezing weights."""
