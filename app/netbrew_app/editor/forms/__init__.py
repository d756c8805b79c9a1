"""Forms for the selected layer, the net and the solver, made from the schema."""
