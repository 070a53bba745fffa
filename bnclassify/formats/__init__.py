"""Models in other forms: YAML, other tools' files, pgmpy networks and SQL."""
