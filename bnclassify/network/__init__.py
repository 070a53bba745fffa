"""A Bayesian network as plain values: its nodes, their tables, and the model file that holds them."""
