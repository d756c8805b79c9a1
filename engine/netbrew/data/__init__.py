"""Reading, writing and transforming data sets."""
