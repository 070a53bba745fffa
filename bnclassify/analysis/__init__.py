"""Questions about a model and its answers."""
