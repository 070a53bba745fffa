"""The YAML model file: from its text to a checked network, and back. The keywords of `fit` take the same way."""
