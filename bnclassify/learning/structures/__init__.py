"""Structures that give a feature other features as parents."""
