"""Predicting a few nodes from their surroundings, once the whole graph has been gone through."""
