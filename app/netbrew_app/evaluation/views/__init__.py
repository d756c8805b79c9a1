"""How each task is shown: one file for each, listed in `table`."""
