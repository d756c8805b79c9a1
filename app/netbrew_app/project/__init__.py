"""The files behind the window: templates, opening, saving, and never losing work."""
