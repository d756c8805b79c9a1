"""A run as a stream of events, its commands and its folder."""
