"""The page on which a model is signed off."""
