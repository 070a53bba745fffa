"""Bayesian network classifiers that you can read, check and ship."""
