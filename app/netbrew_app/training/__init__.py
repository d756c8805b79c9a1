"""Starting, watching and comparing runs."""
