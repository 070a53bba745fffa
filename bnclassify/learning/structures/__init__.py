"""The graphs that a fit can give a network."""
