"""Importing and browsing data, evaluating and predicting."""
