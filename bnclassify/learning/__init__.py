"""From rows to a network: how each column is read, the graph, the counts, and EM."""
