"""Small widgets that more than one part of the window needs."""
