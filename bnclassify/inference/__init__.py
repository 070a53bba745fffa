"""The two engines: pgmpy's variable elimination, and compiled log tables."""
