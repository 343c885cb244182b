"""The classifiers and regressors that users call."""
