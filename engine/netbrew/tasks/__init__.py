"""What a net can be for. Each task is one class, in one file with its kind of result."""
