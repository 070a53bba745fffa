"""A network as a picture, and what every plot shares."""
