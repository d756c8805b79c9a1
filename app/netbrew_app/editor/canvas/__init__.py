"""The node editor. A gesture becomes an edit of the text, and the text becomes the picture."""
