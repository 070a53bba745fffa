"""`structure: auto`: bins, parents and tuning, chosen by how well they predict held-out training rows."""
