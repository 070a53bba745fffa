"""`load` and `save`, the table of the model formats, and the JSON Schema of the YAML file."""
