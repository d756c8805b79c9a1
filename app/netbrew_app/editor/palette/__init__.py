"""The layers and blocks that can be added to a net, and the lists that offer them."""
