"""The layers' arithmetic, in the language that `jit` compiles. `reference` has it in Python."""
