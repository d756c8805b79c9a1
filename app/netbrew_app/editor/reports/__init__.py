"""The problems list and the table of layers."""
