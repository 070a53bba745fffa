"""How good a model is: scores, cross-validation, comparison, drift and the report."""
