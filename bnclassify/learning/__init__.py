"""Codes → counts → structure → `Model`."""
