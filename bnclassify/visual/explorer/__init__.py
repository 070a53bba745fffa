"""The interactive page: one file that holds the network, its styles and its script."""
