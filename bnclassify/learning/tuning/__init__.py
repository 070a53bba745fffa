"""`discriminative: true`: tables tuned to predict the label, which are still the tables of one network."""
