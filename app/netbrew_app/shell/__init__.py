"""The frame that every part plugs into: the window, its docks and menus, the workspace."""
