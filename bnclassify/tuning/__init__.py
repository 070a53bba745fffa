"""The log-linear learner, which fits all tables together to predict the label, and `structure: auto`."""
