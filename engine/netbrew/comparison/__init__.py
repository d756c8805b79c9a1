"""Finds the first blob at which a model and another, or its dumps, differ."""
