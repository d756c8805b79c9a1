"""A net as boxes and wires with coordinates, for the canvas and for exported pictures."""
