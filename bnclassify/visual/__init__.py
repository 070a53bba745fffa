"""Pictures, plots and the explorer page."""
