"""Blobs, masks and the arithmetic behind them."""
