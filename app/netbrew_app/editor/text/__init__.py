"""The prototxt panel: the text of the net and the solver, edited directly."""
