"""The Help menu: the manual, the shortcuts, and what happens after a fault of ours."""
