"""From a smooth additive model to a card: few lines, few features, and directions that hold."""
