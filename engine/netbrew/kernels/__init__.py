"""Numba functions on plain arrays, and the threads that run them."""
