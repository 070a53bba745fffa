"""A plot for each kind of result."""
