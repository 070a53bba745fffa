"""The plots of explanations, effects and sensitivities."""
