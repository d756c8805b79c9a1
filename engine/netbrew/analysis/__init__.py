"""What a net will be, worked out without tensors or compilation: phases, shapes and problems."""
