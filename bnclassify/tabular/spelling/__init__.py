"""How names, numbers, units, dates and words are spelled. Cells, evidence and model files share these rules."""
