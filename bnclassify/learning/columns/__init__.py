"""How a fit reads each column: its type, unit, bins and gaps, and whether it is left out."""
