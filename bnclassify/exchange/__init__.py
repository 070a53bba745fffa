"""A model for other tools: their network files, SQL and ONNX."""
