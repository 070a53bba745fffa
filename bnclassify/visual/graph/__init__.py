"""The picture of a network: a card for each node, a place for each card, and the formats."""
