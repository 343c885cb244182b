"""Choosing scales and models from the training and validation labels."""
