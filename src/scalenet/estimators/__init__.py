"""The classifiers that users call, and the model file."""
