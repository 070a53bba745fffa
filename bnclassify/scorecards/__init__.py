"""The scorecard: one value that holds its lines, and its fit, reason codes and checks."""
