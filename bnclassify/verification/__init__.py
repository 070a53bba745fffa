"""The cross-check of both engines against a calculation by hand."""
