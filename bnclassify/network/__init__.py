"""Nodes, tables, estimators and the checks on a definition: plain values with no I/O."""
