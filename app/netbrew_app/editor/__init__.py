"""The graph, the text and the forms: three views of one document."""
