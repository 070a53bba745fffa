"""The explorer: one offline page that answers questions about a model."""
