"""A project as one HTML page."""
