"""The parts from which a task writes a net and a solver that suit a data set."""
